package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

// refusalToStart runs a gateway that must exit non-zero, and returns what it printed.
func refusalToStart(t *testing.T, opts rig.Options) string {
	t.Helper()
	opts.Binary = binary
	g := rig.NewStopped(t, opts)
	rig.Must(t, g.Launch(t.Context()))
	err := g.Wait(bounded(t))
	if _, ok := errors.AsType[*exec.ExitError](err); !ok {
		t.Fatalf("want a non-zero exit, got %v", err)
	}
	return g.Logs()
}

func configFile(t *testing.T, yaml string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	rig.Must(t, os.WriteFile(path, []byte(yaml), 0o600))
	return path
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(bounded(t), binary, args...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	out, err := cmd.Output()
	rig.Must(t, err)
	return string(out)
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	contains(t, "the version", output(t, "version"), version)
	contains(t, "--version", output(t, "--version"), version)
	contains(t, "the help", output(t, "--help"), "serve")
	help := output(t, "serve", "--help")
	for _, part := range []string{
		"--config", "--listen", "127.0.0.1:8080", "--amqp-urls", "--amqp-heartbeat", "--metrics-listen", "--spool-dir",
		"--spool-max-bytes", "--retry-max-attempts", "--retry-initial", "--retry-max", "--retention-acked",
		"--retention-dead-letters", "--auth-allow-anonymous", "GATEWAY_",
	} {
		contains(t, "the help of serve", help, part)
	}
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	t.Parallel()
	file := []string{"--config", configFile(t, "spool:\n  max_bytes: 100MiB\n")}
	variable := []string{"GATEWAY_SPOOL_MAX_BYTES=200MiB"}
	for name, tc := range map[string]struct {
		args, env []string
		want      float64
	}{
		"default":  {nil, nil, 8 << 30},
		"file":     {file, nil, 100 * mib},
		"variable": {file, variable, 200 * mib},
		"flag":     {slices.Concat([]string{"--spool-max-bytes", "300MiB"}, file), variable, 300 * mib},
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, rig.Options{Args: tc.args, Env: tc.env})
			equal(t, "spool limit", g.metrics(t).Sum("gateway_spool_max_bytes"), tc.want)
		})
	}
}

func TestFileOrVariablesAloneConfigureAGateway(t *testing.T) {
	t.Parallel()
	queue, fileSpool, variableSpool := newQueue(t, nil), t.TempDir(), t.TempDir()
	file := configFile(t, fmt.Sprintf(`
listen: 127.0.0.1:0
amqp: {urls: [%q], heartbeat: 5s}
spool: {dir: %q, max_bytes: 1073741824}
retry: {max_attempts: 3, initial: 250ms, max: 60}
retention: {acked: 2h, dead_letters: 7d}
auth: {allow_anonymous: false}
`, node.URL(), fileSpool))
	for name, opts := range map[string]rig.Options{
		"file": {SpoolDir: fileSpool, Args: []string{"--config", file}},
		"variables": {SpoolDir: variableSpool, Env: []string{
			"GATEWAY_LISTEN=127.0.0.1:0", "GATEWAY_AMQP_URLS=" + node.URL() + "," + node.URL(),
			"GATEWAY_SPOOL_DIR=" + variableSpool, "GATEWAY_RETENTION_DEAD_LETTERS=7d",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			opts.Bare = true
			g := start(t, opts)
			requireOutcome(t, g.settle(t, hello(queue)), acked)
			_, err := os.Stat(g.SpoolFile())
			rig.Must(t, err)
		})
	}
}

func TestBadSettingsStopTheStartAndAreNamed(t *testing.T) {
	t.Parallel()
	withFile := func(yaml string) rig.Options { return rig.Options{Args: []string{"--config", configFile(t, yaml)}} }
	const password = "not-the-password"
	for name, tc := range map[string]struct {
		opts rig.Options
		want string
	}{
		"unknown key":        {withFile("colour: red\n"), "colour"},
		"unknown nested key": {withFile("spool:\n  max_byte: 1GiB\n"), "max_byte"},
		"bad value in file":  {withFile("retry:\n  initial: soon\n"), "retry.initial"},
		"missing file":       {rig.Options{Args: []string{"--config", "absent.yaml"}}, "absent.yaml"},
		"unknown flag":       {rig.Options{Args: []string{"--colour"}}, "colour"},
		"bad flag":           {rig.Options{Args: []string{"--spool-max-bytes", "plenty"}}, "spool-max-bytes"},
		"bad variable":       {rig.Options{Env: []string{"GATEWAY_RETRY_MAX=never"}}, "GATEWAY_RETRY_MAX"},
		"bad broker URL":     {rig.Options{AMQPURLs: []string{"amqp://guest:" + password + "@127.0.0.1:port/"}}, "amqp"},
		"two vhosts":         {rig.Options{AMQPURLs: []string{node.URL() + "a", node.URL() + "b"}}, "vhost"},
		"open to strangers": {
			rig.Options{Bare: true, Args: []string{"--listen", "0.0.0.0:0", "--amqp-urls", node.URL()}},
			"anonymous",
		},
	} {
		t.Run(name, func(t *testing.T) {
			printed := refusalToStart(t, tc.opts)
			contains(t, "the refusal", printed, tc.want)
			if strings.Contains(printed, password) {
				t.Errorf("the refusal shows the password:\n%s", printed)
			}
		})
	}
}

func TestMetricsListenerServesOnlyMetricsAndProbes(t *testing.T) {
	t.Parallel()
	address, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	g := disconnected(t, "--metrics-listen", address)
	g.Client = rig.NewClient("http://" + address)
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		rig.Eventually(t, patience, func() error { return g.answers(t.Context(), get(path), http.StatusOK) })
	}
	g.Client = g.Unchecked()
	g.call(t, post(single, hello("q")), http.StatusNotFound)
}

func TestHealthFindsTheGatewayByItsSettings(t *testing.T) {
	t.Parallel()
	own, stranger := selfSignedFile(t), selfSignedFile(t)
	probes, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	https := func(clientCA string) string {
		return fmt.Sprintf("tls: {cert_file: %[1]q, key_file: %[1]q, client_ca_file: %q}\n", own, clientCA)
	}
	for name, settings := range map[string]string{
		"another port":        "",
		"HTTPS":               https(""),
		"client certificates": https(own),
		"metrics.listen":      https(stranger) + "metrics: {listen: " + probes + "}",
	} {
		t.Run(name, func(t *testing.T) {
			file := configFile(t, settings)
			g := disconnected(t, "--config", file)
			everyAddress := strings.Replace(g.Address(), "127.0.0.1", "0.0.0.0", 1)
			cli := terminal{}.with("GATEWAY_CONFIG="+file, "GATEWAY_LISTEN="+everyAddress)
			rig.Eventually(t, patience, func() error { return cli.command(t, "health").Run() })
			g.Kill()
			cli.exits(t, 1, "health")
		})
	}
}
