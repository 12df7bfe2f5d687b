package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/human"
)

const defaultURL = "http://127.0.0.1:8080"

// endpoint is the flags that say how to reach a gateway.
type endpoint struct {
	url                           string
	caFile, clientCert, clientKey string
	timeout                       time.Duration
}

func (e *endpoint) addFlags(cmd *cobra.Command, timeout time.Duration) {
	flags := cmd.Flags()
	flags.SortFlags = false
	// Variables are read later, or help would show them as defaults.
	flags.StringVar(&e.url, "url", "", "the gateway's `URL` ($GATEWAY_URL, or "+defaultURL+")")
	flags.StringVar(&e.caFile, "ca-file", "", "`file` of CA certificates, in place of the system's ($GATEWAY_CA_FILE)")
	flags.StringVar(&e.clientCert, "client-cert", "", "`file` of a certificate to show the gateway ($GATEWAY_CLIENT_CERT)")
	flags.StringVar(&e.clientKey, "client-key", "", "`file` of that certificate's private key ($GATEWAY_CLIENT_KEY)")
	durationFlag(cmd, &e.timeout, "timeout", timeout, "how long the gateway has to answer a request")
}

// orVariable returns a flag's value, or if that is empty a variable's.
func orVariable(flag, variable string) string {
	return cmp.Or(flag, strings.TrimSpace(os.Getenv(variable)))
}

func (e *endpoint) address() string { return cmp.Or(orVariable(e.url, "GATEWAY_URL"), defaultURL) }

func (e *endpoint) connect(key string) (*client.Client, error) {
	secure, err := e.loadTLS()
	if err != nil {
		return nil, err
	}
	c, err := client.New(client.Options{URL: e.address(), Key: key, TLS: secure, Timeout: e.timeout})
	if err != nil {
		return nil, exitUsage.errorf("%w", err)
	}
	return c, nil
}

func (e *endpoint) loadTLS() (*tls.Config, error) {
	secure := &tls.Config{}
	if path := orVariable(e.caFile, "GATEWAY_CA_FILE"); path != "" {
		roots, err := human.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("%s holds no PEM certificate", path)
		}
	}
	if cert, key := orVariable(e.clientCert, "GATEWAY_CLIENT_CERT"), orVariable(e.clientKey, "GATEWAY_CLIENT_KEY"); cert != "" || key != "" {
		pair, err := loadKeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("--client-cert and --client-key must be a certificate and its key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}

func loadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := human.ReadFile(certFile)
	key, err := human.ReadFile(keyFile)
	if err := cmp.Or(certErr, err); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// remote is what a command that calls a gateway works with.
type remote struct {
	*printer
	// api is set once the command runs.
	api *client.Client

	endpoint endpoint
	keyFile  string
	only     []string // replicas
}

// callsGateway gives a command the common flags, after its own, and has it run
// with a client.
func callsGateway(cmd *cobra.Command, run func(ctx context.Context, r *remote, args []string) error) *remote {
	r := &remote{printer: newPrinter(cmd)}
	r.endpoint.addFlags(cmd, 30*time.Second)
	// There is no flag for the key itself, which other users could see.
	cmd.Flags().StringVar(&r.keyFile, "key-file", "", "`file` of the API key ($GATEWAY_KEY_FILE, or the key itself in $GATEWAY_KEY)")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := r.connect(); err != nil {
			return err
		}
		err := run(cmd.Context(), r, args)
		return cmp.Or(r.err, err)
	}
	return r
}

// visitsReplicas is callsGateway with --replica.
func visitsReplicas(cmd *cobra.Command, run func(ctx context.Context, r *remote, args []string) error) {
	r := callsGateway(cmd, run)
	cmd.Flags().Func("replica", "only the replicas with these `names` (default: all)", func(names string) error {
		// An unset shell variable must not widen a command to every replica.
		if r.only = append(r.only, strings.Split(names, ",")...); slices.Contains(r.only, "") {
			return errors.New("a name cannot be empty")
		}
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("replica", r.completeReplicas))
}

func (r *remote) connect() (err error) {
	key := orVariable("", "GATEWAY_KEY")
	if path := orVariable(r.keyFile, "GATEWAY_KEY_FILE"); path != "" {
		text, err := human.ReadFile(path)
		if err != nil {
			return err
		}
		key = string(bytes.TrimSpace(text))
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return errors.New("the API key must be one line, with nothing else in its file or variable")
	}
	r.api, err = r.endpoint.connect(key)
	return err
}

func (r *remote) completeReplicas(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	r.endpoint.timeout = 2 * time.Second
	if r.connect() == nil {
		replicas, _ := r.api.Replicas(cmd.Context()) // without an answer there is nothing to offer
		for _, replica := range replicas {
			names = append(names, printable(replica.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (r *remote) retrying(err error) { r.notef("trying again: %v", err) }

// replicas returns those named by --replica, or else all of them.
func (r *remote) replicas(ctx context.Context) (named []client.Replica, _ error) {
	if len(r.only) == 0 {
		return r.api.Replicas(ctx)
	}
	for _, name := range r.only {
		named = append(named, r.api.Replica(name))
	}
	return named, nil
}

// eachReplica visits the replicas in turn. One that fails does not stop the
// others being visited, and the error names each such one.
func (r *remote) eachReplica(ctx context.Context, visit func(client.Replica) error) error {
	replicas, err := r.replicas(ctx)
	if err != nil {
		return err
	}
	return visitAll(ctx, replicas, visit)
}

func visitAll(ctx context.Context, replicas []client.Replica, visit func(client.Replica) error) error {
	var failures []error
	for _, replica := range replicas {
		err := ctx.Err()
		if err == nil {
			err = visit(replica)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", replica, err))
		}
	}
	return errors.Join(failures...)
}
