package main

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/config"
)

const (
	readyPath = "/readyz"
	livePath  = "/healthz"
)

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health [URL]",
		Short: "Exit with 0 if a gateway is ready, and 1 if not",
		Long: `Ask a gateway's /readyz, or its /healthz if the URL ends in that. Exit with 0 if
it answers 200, and 1 if not, as a container's health check must. It needs no key.

With no URL, --url or $GATEWAY_URL, it reads the settings as serve does, and asks
the gateway that runs with them on this machine.`,
		Example: `  gateway health --config gateway.yaml
  gateway health http://127.0.0.1:9090/healthz`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var target endpoint
	target.addFlags(cmd, 3*time.Second)
	settings := config.NewSource(cmd.Flags(), os.Environ())
	settings.ShowOnly("listen", "metrics.listen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			target.url = args[0]
		}
		api, path, err := findProbe(target, settings)
		if err == nil {
			err = api.Probe(cmd.Context(), path)
		}
		if err != nil {
			return exitFailed.errorf("%w", err)
		}
		out := printer{cmd: cmd}
		out.linef("ok")
		return out.err
	}
	return cmd
}

func findProbe(target endpoint, settings *config.Source) (_ *client.Client, path string, _ error) {
	address, path := orVariable(target.url, "GATEWAY_URL"), readyPath
	if address == "" {
		api, err := connectLocally(target, settings)
		return api, path, err
	}
	if strings.HasSuffix(address, livePath) {
		path = livePath
	}
	target.url = strings.TrimSuffix(address, path)
	api, err := target.connect("")
	return api, path, err
}

// connectLocally prefers metrics.listen, which never asks for a certificate.
func connectLocally(target endpoint, settings *config.Source) (*client.Client, error) {
	cfg, err := settings.Load()
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "http", Host: dialable(cmp.Or(cfg.MetricsListen, cfg.Listen))}
	var secure *tls.Config
	if cfg.MetricsListen == "" && cfg.TLS.CertFile != "" {
		if cfg.TLS.CAFile != "" && orVariable(target.clientCert, "GATEWAY_CLIENT_CERT") == "" {
			target.clientCert, target.clientKey = cfg.TLS.CertFile, cfg.TLS.KeyFile // as a peer would
		}
		if secure, err = target.loadTLS(); err != nil {
			return nil, err
		}
		// The certificate is for the name that callers use. Like a kubelet's, this
		// probe stays on the machine and carries no secret.
		address.Scheme, secure.InsecureSkipVerify = "https", true
	}
	return client.New(client.Options{URL: address.String(), TLS: secure, Timeout: target.timeout})
}

// dialable puts the loopback in place of "every address".
func dialable(listen string) string {
	host, port, _ := net.SplitHostPort(listen) // the settings have been checked
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
