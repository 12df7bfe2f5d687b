// Package config defines the gateway's settings, and reads them from flags,
// variables and a YAML file.
package config

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"spoolgate/internal/topology"
)

// Config holds every setting.
type Config struct {
	Listen        string
	MetricsListen string
	LogLevel      slog.Level
	ShutdownGrace time.Duration

	// TLS's CAFile is for callers' certificates.
	TLS     TLS
	MaxRate int
	Callers []Caller

	Topology      topology.Topology
	Definitions   string
	Subscriptions []Subscription

	AMQP struct {
		URLs      []string
		URLsFile  string
		TLS       TLS
		Heartbeat time.Duration
	}
	Spool struct {
		Dir      string
		MaxBytes int64
		Adopt    bool
	}
	Retry struct {
		MaxAttempts  int
		Initial, Max time.Duration
	}
	Retention struct {
		Acked, Idempotency, DeadLetters time.Duration
	}
	Auth struct {
		AllowAnonymous bool
	}
	Cluster struct {
		Name               string
		Peers, Heirs       map[string]string
		KeyOwners          []string
		SecretFile, CAFile string
	}
}

// TLS names PEM files.
type TLS struct {
	CertFile, KeyFile, CAFile string
}

const defaultURL = "amqp://guest:guest@127.0.0.1:5672/"

// Setting is one scalar setting, which has a YAML key, a flag and a variable.
type Setting struct {
	Key     string
	Default string
	Usage   string
	value   settable
}

// Settings lists the scalar settings, bound to c.
func (c *Config) Settings() []Setting {
	return []Setting{
		{"listen", "127.0.0.1:8080", "address of the HTTP API", address(&c.Listen)},
		{"amqp.urls", defaultURL, "broker URLs, comma-separated, all for one vhost", list(&c.AMQP.URLs)},
		{"amqp.urls_file", "", "file of broker URLs, one a line, in place of amqp.urls", text(&c.AMQP.URLsFile)},
		{"amqp.ca_file", "", "CA certificates for amqps, in place of the system's", text(&c.AMQP.TLS.CAFile)},
		{"amqp.cert_file", "", "client certificate for amqps", text(&c.AMQP.TLS.CertFile)},
		{"amqp.key_file", "", "private key of amqp.cert_file", text(&c.AMQP.TLS.KeyFile)},
		{"amqp.heartbeat", "10s", "AMQP heartbeat; a silent broker is given up after one and a half", duration(&c.AMQP.Heartbeat, time.Second)},
		{"topology.definitions", "", "definitions file exported from RabbitMQ, whose exchanges, queues and bindings are declared", text(&c.Definitions)},
		{"metrics.listen", "", "second address, which serves only /metrics and the probes, without a key", address(&c.MetricsListen)},
		{"tls.cert_file", "", "certificate that turns HTTPS on, and is shown to peers", text(&c.TLS.CertFile)},
		{"tls.key_file", "", "private key of tls.cert_file", text(&c.TLS.KeyFile)},
		{"tls.client_ca_file", "", "CA certificates; if set, every client needs a certificate from one", text(&c.TLS.CAFile)},
		{"spool.dir", "./data", "folder of the spool, on a disk that outlives the process", text(&c.Spool.Dir)},
		{"spool.max_bytes", "8GiB", "size at which the spool refuses new messages", size(&c.Spool.MaxBytes, 256<<10)},
		{"spool.adopt", "false", "take over messages that were spooled for another vhost, replica name or set of key owners", boolean(&c.Spool.Adopt)},
		{"delivery.max_rate", "0", "most messages delivered in a second; 0 is no cap", count(&c.MaxRate, 0)},
		{"retry.max_attempts", "10", "nacks after which a message fails", count(&c.Retry.MaxAttempts, 1)},
		{"retry.initial", "1s", "pause after the first nack; it doubles with each", duration(&c.Retry.Initial, time.Millisecond)},
		{"retry.max", "5m", "longest pause after a nack", duration(&c.Retry.Max, time.Millisecond)},
		{"retention.acked", "24h", "how long a status is kept; the oldest go sooner when space runs short", duration(&c.Retention.Acked, time.Millisecond)},
		{"retention.idempotency", "24h", "how long a settled message's idempotency key is kept; never cut short", duration(&c.Retention.Idempotency, time.Millisecond)},
		{"retention.dead_letters", "0", "how long returned and failed messages are kept; 0 keeps them", duration(&c.Retention.DeadLetters, 0)},
		{"auth.allow_anonymous", "false", "serve callers without a key on an address other than the loopback", boolean(&c.Auth.AllowAnonymous)},
		{"cluster.name", "gateway", "this replica's name, which its IDs and its spool carry", text(&c.Cluster.Name)},
		{"cluster.peers", "", "every replica, as name=URL pairs", pairs(&c.Cluster.Peers)},
		{"cluster.key_owners", "", "the replicas that hold idempotency and ordering keys", list(&c.Cluster.KeyOwners)},
		{"cluster.heirs", "", "retired=heir pairs: which replica imported a retired one's messages", pairs(&c.Cluster.Heirs)},
		{"cluster.secret_file", "", "file of the secret that replicas sign their requests with", text(&c.Cluster.SecretFile)},
		{"cluster.ca_file", "", "CA certificates for https peers, in place of the system's", text(&c.Cluster.CAFile)},
		{"log.level", "info", "least severe level logged: debug, info, warn or error", level(&c.LogLevel)},
		{"shutdown.grace", "20s", "longest time from SIGTERM to exit", duration(&c.ShutdownGrace, time.Second)},
	}
}

// sections returns where each part of the file that is not a scalar goes.
func (c *Config) sections() map[string]section {
	return map[string]section{
		"callers":            sectionOf(&c.Callers),
		"topology.exchanges": sectionOf(&c.Topology.Exchanges),
		"topology.queues":    sectionOf(&c.Topology.Queues),
		"topology.bindings":  sectionOf(&c.Topology.Bindings),
		"subscriptions":      sectionOf(&c.Subscriptions),
	}
}

// check covers what no single setting's reader can.
func (c *Config) check() error {
	if c.Spool.Dir == "" {
		return errors.New("spool.dir must not be empty")
	}
	if c.AMQP.URLsFile != "" && !slices.Equal(c.AMQP.URLs, []string{defaultURL}) {
		return errors.New("amqp.urls and amqp.urls_file are both set; keep one")
	}
	if c.Listen == "" {
		return errors.New("listen must not be empty")
	}
	return nil
}

// Reloadable reports whether a change to the setting applies without a restart.
func (s Setting) Reloadable() bool {
	return strings.HasSuffix(s.Key, "_file") || slices.Contains([]string{"amqp.urls", "cluster.peers", "cluster.heirs"}, s.Key)
}

// NeedsRestartFor lists what differs in next, and is read only at the start.
func (c *Config) NeedsRestartFor(next *Config) (keys []string) {
	nextSettings := next.Settings()
	for i, setting := range c.Settings() {
		if !setting.Reloadable() && !setting.value.equal(nextSettings[i].value) {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}
