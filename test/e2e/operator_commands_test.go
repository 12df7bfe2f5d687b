package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"spoolgate/test/rig"
)

func TestCommandsRepairDeadLetters(t *testing.T) {
	t.Parallel()
	g, queue, typo := connected(t), newQueue(t, nil), uniqueName()
	cli := g.terminal()
	dead := g.acceptCopies(t, 1005, hello(typo)) // more than a page
	g.awaitHolding(t, 0, len(dead))

	overview := cli.exits(t, 1, "overview", "--check").out
	contains(t, "the overview", strings.Join(strings.Fields(overview), " "), "1,005 no_route amq.default "+typo)
	contains(t, "the status", cli.exits(t, 4, "status", dead[0]).out, "No queue is bound")
	equal(t, "the list", ids(cli.exits(t, 0, "dead-letters", "list", "--limit", "0", "--since", "1h", "--json").statuses(t)), dead)
	equal(t, "a list of none", cli.exits(t, 0, "dead-letters", "list", "--reason", "expired").out, "")

	cli.exits(t, 2, "dead-letters", "discard", "--since", "1798761600")
	cli.exits(t, 2, "dead-letters", "discard", "--all", "--replica", "")
	contains(t, "a dry run", cli.exits(t, 0, "dead-letters", "discard", "--all", "--dry-run").out, "would discard 1,005 dead letters")
	cli.exits(t, 0, "dead-letters", "replay", dead[0], "--to-routing-key", queue)
	contains(t, "a discard past an unknown ID", cli.exits(t, 1, "dead-letters", "discard", "nonsense", dead[1]).out, dead[1])
	replayed := cli.exits(t, 0, "dead-letters", "replay", "-e", "", "-r", typo, "--limit", "2", "--to-routing-key", queue, "--json")
	equal(t, "a replay", replayed.out, `{"replica":"gateway","matched":2,"dry_run":false}`+"\n")
	cli.exits(t, 0, "status", "--wait", "1m", dead[0], dead[2], dead[3])
	equal(t, "arrivals", arrivals(t, queue), []string{dead[0], dead[2], dead[3]})
	contains(t, "a discard", cli.exits(t, 0, "dead-letters", "discard", "--status", "returned").out, "discarded 1,001 dead letters")
	cli.exits(t, 0, "overview", "--check")
}

func TestCommandsPauseAndDrain(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	cli := g.terminal()
	contains(t, "a pause", cli.exits(t, 0, "pause", "-e", "amq.default", "-r", queue).out, queue)
	held := g.acceptCopies(t, 2, hello(queue))
	contains(t, "the status", cli.exits(t, 5, "status", held[0]).out, "paused")
	contains(t, "a cancel", cli.exits(t, 0, "cancel", held[1]).out, "cancelled")

	contains(t, "a drain that runs out", cli.exits(t, 5, "drain", "--wait", "1ms").err, "1 pending message and 1 dead letter left")
	contains(t, "readiness", cli.exits(t, 1, "health").err, "draining")
	terminal{}.exits(t, 0, "health", g.URL+"/healthz")
	g.call(t, deletion(single+"/"+held[1]), http.StatusOK)
	contains(t, "a resume", cli.exits(t, 0, "resume").out, "nothing is paused")
	contains(t, "a drain", cli.exits(t, 0, "drain", "--wait", "1m").out, "safe to remove")
	equal(t, "arrivals", arrivals(t, queue), held[:1])
	cli.exits(t, 0, "drain", "--undo")
	cli.exits(t, 0, "health")
}

func TestCommandsKeepControlCharactersFromTheTerminal(t *testing.T) {
	t.Parallel()
	const awkward = `"\u001b[2J\r\n\t\u007f\u009b\u202e\udb40\udc01é"`
	g := disconnected(t)
	id := g.accept(t, `{"ttl":"1ms","routing_key":`+awkward+`,"body":"x","headers":{"h":`+awkward+`}}`)
	g.awaitHolding(t, 0, 1)
	shown := func(args ...string) printed {
		p := g.terminal().exits(t, 0, args...)
		if strings.ContainsFunc(p.out+p.err, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%v printed %q", args, p)
		}
		return p
	}
	shown("overview")
	shown("overview", "--json")
	equal(t, "lines of the table", strings.Count(shown("dead-letters", "list").out, "\n"), 2)
	want := unmarshalled[string](t, awkward)
	equal(t, "the routing key", shown("dead-letters", "list", "--json").statuses(t)[0].RoutingKey, want)
	equal(t, "the header", unmarshalled[struct{ Headers map[string]string }](t, shown("envelope", id).out).Headers["h"], want)
}

func TestCommandKeygenMakesSettingsThatLetItsKeyIn(t *testing.T) {
	t.Parallel()
	made := terminal{}.exits(t, 0, "keygen", "ops", "--admin").out
	key := regexp.MustCompile(`sg_\w+`).FindString(made)
	_, callers, _ := strings.Cut(made, "\ncallers:")
	settings := configFile(t, "callers:"+callers)
	contains(t, "a check", terminal{}.exits(t, 0, "config", "check", "--config", settings).out, "1 caller")
	contains(t, "a check of a typo", terminal{}.exits(t, 1, "config", "check", "--config", configFile(t, "lisen: x")).err, "listen")

	cli := disconnected(t, "--config", settings).terminal()
	contains(t, "a call without the key", cli.exits(t, 1, "overview").err, "401")
	cli.with("GATEWAY_KEY="+key).exits(t, 0, "overview")
	cli.exits(t, 0, "overview", "--key-file", configFile(t, "\ufeff"+key+"\r\n"))
}

// selfSignedFile returns a PEM file that serves as a CA, a certificate and its key.
func selfSignedFile(t *testing.T) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	rig.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	rig.Must(t, err)
	block := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return configFile(t, block("CERTIFICATE", cert)+block("PRIVATE KEY", key))
}

func TestCommandsUseCertificates(t *testing.T) {
	t.Parallel()
	file := selfSignedFile(t)
	g := disconnected(t, "--tls-cert-file", file, "--tls-key-file", file, "--tls-client-ca-file", file)
	cli := terminal{}.with("GATEWAY_URL=https://" + g.Address())
	contains(t, "a call without the CA", cli.exits(t, 1, "publish", "-r", "q", "x").err, "--ca-file")
	contains(t, "a call in plain HTTP", g.terminal().exits(t, 1, "overview").err, "https://")
	cli.exits(t, 1, "health", "--ca-file", file)
	cli.with("GATEWAY_CA_FILE="+file).exits(t, 0, "overview", "--client-cert", file, "--client-key", file)
}

func TestCommandsVisitEveryReplica(t *testing.T) {
	t.Parallel()
	a, b := notStarted(t), notStarted(t)
	secret := configFile(t, strings.Repeat("secret", 8))
	for name, g := range map[string]gateway{"a": a, "b": b} {
		g.Args = []string{
			"--cluster-name", name, "--cluster-peers", fmt.Sprintf("a=%s,b=%s", a.URL, b.URL),
			"--cluster-key-owners", "a", "--cluster-secret-file", secret,
		}
		rig.Must(t, g.Start(bounded(t)))
	}
	dead := []string{a.settle(t, hello(uniqueName())).ID, b.settle(t, hello(uniqueName())).ID}
	cli, folder := b.terminal(), t.TempDir()
	equal(t, "both lists", ids(cli.exits(t, 0, "dead-letters", "list", "--json").statuses(t)), dead)
	equal(t, "one overview", unmarshalled[operatorView](t, cli.exits(t, 0, "overview", "--json", "--replica", "a").out).Replica, "a")
	cli.exits(t, 2, "spool", "backup", filepath.Join(folder, "both.db"))
	cli.exits(t, 0, "spool", "backup", folder)
	contains(t, "a restore", onSpoolOf(notStarted(t)).exits(t, 0, "spool", "restore", filepath.Join(folder, "a.db")).out, "replica a")
	cli.exits(t, 2, "drain")
	contains(t, "completion", cli.exits(t, 0, "__complete", "drain", "--replica", "").out, "a\nb\n")

	a.Kill()
	partly := cli.exits(t, 3, "dead-letters", "discard", "--all")
	equal(t, "what was done", partly.out, "replica b: discarded 1 dead letter\n")
	contains(t, "what was not", partly.err, "replica a:")
}

func TestCommandLineMistakesDoNothing(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for _, mistake := range []string{
		"overveiw",
		"dead-letters replya",
		"dead-letters discard",
		"dead-letters discard ID --dry-run",
		"dead-letters list --since yesterday",
		"drain --wait 1s --undo",
		"pause -r key",
		"publish -r q",
		"overview --url localhost:8080",
	} {
		contains(t, mistake, g.terminal().exits(t, 2, strings.Fields(mistake)...).err, "--help")
	}
	if view := g.view(t); view.Draining || len(view.Pauses) > 0 {
		t.Errorf("the gateway is now %+v", view)
	}
}
