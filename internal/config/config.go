// Package config defines the gateway's settings, and reads them from flags,
// variables and a YAML file.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/pflag"
)

// Config holds every setting.
type Config struct {
	Listen        string
	MetricsListen string
	LogLevel      slog.Level
	ShutdownGrace time.Duration

	AMQP struct {
		URLs      []string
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
		Acked, DeadLetters time.Duration
	}
	Auth struct {
		AllowAnonymous bool
	}
	Cluster struct {
		Name string
	}
}

// Setting is one scalar setting, which has a YAML key, a flag and a variable.
type Setting struct {
	Key     string
	Default string
	Usage   string
	value   pflag.Value
}

// Settings lists the scalar settings, bound to c.
func (c *Config) Settings() []Setting {
	return []Setting{
		{"listen", "127.0.0.1:8080", "address of the HTTP API", text(&c.Listen)},
		{"amqp.urls", "amqp://guest:guest@127.0.0.1:5672/", "broker URLs, comma-separated, all for one vhost", list(&c.AMQP.URLs)},
		{"amqp.heartbeat", "10s", "AMQP heartbeat; a silent broker is given up after one and a half", duration(&c.AMQP.Heartbeat, time.Second)},
		{"metrics.listen", "", "second address, which serves only /metrics and the probes, without a key", text(&c.MetricsListen)},
		{"spool.dir", "./data", "folder of the spool, on a disk that outlives the process", text(&c.Spool.Dir)},
		{"spool.max_bytes", "8GiB", "size at which the spool refuses new messages", size(&c.Spool.MaxBytes, 256<<10)},
		{"spool.adopt", "false", "take over messages that were spooled for another vhost or replica name", boolean(&c.Spool.Adopt)},
		{"retry.max_attempts", "10", "nacks after which a message fails", count(&c.Retry.MaxAttempts, 1)},
		{"retry.initial", "1s", "pause after the first nack; it doubles with each", duration(&c.Retry.Initial, time.Millisecond)},
		{"retry.max", "5m", "longest pause after a nack", duration(&c.Retry.Max, time.Millisecond)},
		{"retention.acked", "24h", "how long a status is kept; the oldest go sooner when space runs short", duration(&c.Retention.Acked, time.Millisecond)},
		{"retention.dead_letters", "0", "how long returned and failed messages are kept; 0 keeps them", duration(&c.Retention.DeadLetters, 0)},
		{"auth.allow_anonymous", "false", "serve callers without a key on an address other than the loopback", boolean(&c.Auth.AllowAnonymous)},
		{"cluster.name", "gateway", "this replica's name, which its IDs and its spool carry", text(&c.Cluster.Name)},
		{"log.level", "info", "least severe level logged: debug, info, warn or error", level(&c.LogLevel)},
		{"shutdown.grace", "20s", "longest time from SIGTERM to exit", duration(&c.ShutdownGrace, time.Second)},
	}
}

// check covers what no single setting's reader can.
func (c *Config) check() error {
	if c.Spool.Dir == "" {
		return errors.New("spool.dir must not be empty")
	}
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("listen must be host:port: %w", err)
	}
	return nil
}
