package secure

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"spoolgate/test/rig"
)

// newCollector takes OTLP exports, in which text is stored as it is.
func newCollector(t *testing.T) (url string, exported func() string) {
	t.Helper()
	var mu sync.Mutex
	var all strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&all, r.Body) // the test checks that enough arrived
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return all.String()
	}
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	const wrongKey, wrongPassword, peerSecret = "wrong-key-0d3a55", "wrong-password-6e21", "cluster-secret-b8c47a90"
	server, queue := newAuthority().issue("server"), newQueue(t)
	secrets := []string{
		aliceKey, opsKey, wrongKey, hash(aliceKey), basic("alice", aliceKey)[len("Basic "):],
		wrongPassword, strings.TrimPrefix(appLogin, "app:"), peerSecret, strings.Split(server.keyPEM, "\n")[1],
	}
	urls := amqps(appLogin, tlsListener) + "\n" + "amqps://app:" + wrongPassword + "@" + strings.Replace(tlsListener, "127.0.0.1", "localhost", 1)
	settings := amqpsFiles + "log: {level: debug}\n" + fmt.Sprintf(
		"cluster: {name: a, key_owners: [a], secret_file: $DIR/secret, peers: {a: 'http://%[1]s', b: 'http://%[1]s'}}\n",
		must(rig.FreeAddress(t.Context())))

	g := prepareAMQPS(t, urls)
	collector, exported := newCollector(t)
	g.Env = append(g.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
	g.write(t, "secret", peerSecret)
	g.start(t, settings+callers(""))
	g.awaitLog(t, 0, "password")

	var answers strings.Builder
	ask := func(authorization, route, body string) {
		resp, err := g.anonymous().with("Authorization", authorization).try(t, route, body)
		rig.Must(t, err)
		fmt.Fprintln(&answers, resp.Header, string(resp.Body))
	}
	for _, authorization := range []string{"Bearer " + aliceKey, basic("alice", aliceKey), "Bearer " + wrongKey, aliceKey, "Bearer " + opsKey} {
		ask(authorization, "POST "+single+waiting, hello(queue))
		ask(authorization, "POST "+single, "{")
		ask(authorization, "POST /v1/publish"+waiting+"&copy_headers=Authorization&routing_key="+queue, "")
		ask(authorization, "GET /v1/overview?replica=b", "")
		ask(authorization, "POST /v1/admin/resume?replica=a", "")
	}
	// Secrets in the wrong place, or in a form that does not parse.
	for _, c := range []struct{ file, contents, why string }{
		{settingsFile, settings + "callers: [{name: alice, key_sha256: " + aliceKey + "}]", "64 hex digits"},
		{settingsFile, settings + "callers: [{name: alice, key: " + aliceKey + "}]", "is not a setting"},
		{settingsFile, "amqp: {urls: {url: 'amqp://" + appLogin + "@localhost'}}", "must be a list"},
		{settingsFile, strings.Replace(settings, "$DIR/client.pem", "$DIR/secret", 1) + callers(""), "a certificate and its key"},
		{settingsFile, settings + callers("rate: 5"), "settings reloaded"},
		{"client.pem", server.keyPEM, "a certificate and its key"},
		{"urls", "amqps://" + appLogin + "/x@" + tlsListener, "percent-encode"},
	} {
		g.changeUntilLogged(t, c.file, c.contents, c.why)
		ask("Bearer "+opsKey, "GET /v1/overview?replica=a", "")
	}
	ask("Bearer "+opsKey, "GET /metrics", "")
	rig.Must(t, g.Stop(t.Context())) // flushes the exporters
	contains(t, "the exports", exported(), "POST /v1/messages")
	if g.Start(t.Context()) == nil {
		t.Error("the gateway started with a malformed URL")
	}

	for place, text := range map[string]string{
		"an answer": answers.String(), "the log": g.Logs(), "an export": exported(),
		"the spool": string(must(os.ReadFile(g.SpoolFile()))),
		"a message": fmt.Sprint(must(broker.ConsumeAll(t.Context(), queue))),
	} {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s shows %q", place, secret)
			}
		}
	}
}
