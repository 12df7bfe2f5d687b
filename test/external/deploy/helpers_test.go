//go:build external

// Package deploy tests the release files, the image, the Compose file and the manifests
// with the real tools, short of a container engine or a kubelet.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spoolgate/test/internal/host"
	"spoolgate/test/rig"
)

const (
	root     = "../../.."
	patience = 3 * time.Minute
)

// program prepares a command, preferring what the install script put in the cache.
func program(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cache, err := os.UserCacheDir()
	rig.Must(t, err)
	path, err := exec.LookPath(filepath.Join(cache, "spoolgate", "tools", "bin", name))
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		t.Fatalf("%s is missing; .ci/install.d/deploy.sh installs it", name)
	}
	return exec.CommandContext(t.Context(), path, args...)
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}

// background runs a server until the test ends, and shows its log if that fails.
func background(t *testing.T, cmd *exec.Cmd) *host.Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	rig.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	process, err := host.Start(cmd)
	rig.Must(t, err)
	t.Cleanup(func() {
		process.Kill()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("end of the log of %s:\n%s", cmd.Path, text[max(0, len(text)-3000):])
		}
	})
	return process
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	return address
}

func write(t *testing.T, path, contents string) string {
	t.Helper()
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(contents)
}

// selfSigned makes a certificate for the loopback as docs/deployment.md does, and returns its files.
func selfSigned(t *testing.T) (cert, key string) {
	t.Helper()
	dir := t.TempDir()
	cert, key = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	output(t, program(t, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365", "-subj", "/CN=spoolgate",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key))
	return cert, key
}
