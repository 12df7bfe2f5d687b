package secure

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"spoolgate/test/rig"
)

// patience bounds every wait; a passing test never uses it up.
const patience = time.Minute

const (
	aliceKey = "alice-key-5b0e6c1f"
	bobKey   = "bob-key-93a7d2e8"
	opsKey   = "ops-key-c48f10b6"
)

func hash(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

// callers returns settings for alice, with further fields, for bob, and for the admin ops.
func callers(aliceFields string) string {
	return fmt.Sprintf(`callers:
  - {name: ops, key_sha256: %s, admin: true}
  - {name: bob, key_sha256: %s}
  - {name: alice, key_sha256: %s, %s}
`, hash(opsKey), hash(bobKey), hash(aliceKey), aliceFields)
}

// gateway has a folder of files, which its settings name as $DIR.
type gateway struct {
	*rig.Gateway
	dir string
}

const settingsFile = "gateway.yaml"

// prepare returns a stopped gateway for the shared broker.
func prepare(t *testing.T) gateway {
	t.Helper()
	g := gateway{rig.NewStopped(t, rig.Options{Binary: binary, Bare: true, Env: []string{"GATEWAY_AMQP_URLS=" + node.URL()}}), t.TempDir()}
	g.Args = []string{"--config", filepath.Join(g.dir, settingsFile), "--listen", g.Address(), "--spool-dir", g.SpoolDir}
	return g
}

// prepareFor returns a stopped gateway that reads broker URLs from its file "urls".
func prepareFor(t *testing.T, urls ...string) gateway {
	t.Helper()
	g := prepare(t)
	g.write(t, "urls", strings.Join(urls, "\n")+"\n")
	g.Env = []string{"GATEWAY_AMQP_URLS_FILE=" + filepath.Join(g.dir, "urls")}
	return g
}

func start(t *testing.T, settings string) gateway {
	t.Helper()
	return prepare(t).start(t, settings)
}

func (g gateway) start(t *testing.T, settings string) gateway {
	t.Helper()
	g.write(t, settingsFile, settings)
	rig.Must(t, g.Restart(t.Context()))
	return g
}

// refusesToStart checks that the gateway exits, and says why.
func (g gateway) refusesToStart(t *testing.T, settings, why string) {
	t.Helper()
	g.write(t, settingsFile, settings)
	contains(t, "the start's error", fmt.Sprint(g.Start(t.Context())), why)
}

// write replaces a file in one step, so that the gateway never reads half of it.
func (g gateway) write(t *testing.T, name, contents string) {
	t.Helper()
	draft := filepath.Join(g.dir, "draft")
	rig.Must(t, os.WriteFile(draft, []byte(strings.ReplaceAll(contents, "$DIR", g.dir)), 0o600))
	rig.Must(t, os.Rename(draft, filepath.Join(g.dir, name)))
}

// reload replaces a file, and waits until the gateway has applied it.
func (g gateway) reload(t *testing.T, name, contents string) {
	t.Helper()
	g.changeUntilLogged(t, name, contents, `"settings reloaded"`)
}

func (g gateway) changeUntilLogged(t *testing.T, name, contents, text string) {
	t.Helper()
	before := len(g.Logs())
	g.write(t, name, contents)
	rig.Must(t, g.Signal(syscall.SIGHUP))
	g.awaitLog(t, before, text)
}

func (g gateway) awaitLog(t *testing.T, offset int, text string) {
	t.Helper()
	rig.Eventually(t, patience, func() error { return mentions("the log", g.Logs()[offset:], text) })
}

func newQueue(t *testing.T) string {
	t.Helper()
	name := "secure-" + rand.Text()
	rig.Must(t, broker.DeclareQueue(t.Context(), name, nil))
	return name
}

// arrivals empties a queue and returns its messages' IDs in order.
func arrivals(t *testing.T, queue string) (ids []string) {
	t.Helper()
	deliveries, err := broker.ConsumeAll(t.Context(), queue)
	rig.Must(t, err)
	for _, delivery := range deliveries {
		ids = append(ids, rig.GatewayID(delivery))
	}
	return ids
}

func mentions(what, text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%s does not mention %q:\n%s", what, part, text)
	}
	return nil
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if err := mentions(what, text, part); err != nil {
		t.Error(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
