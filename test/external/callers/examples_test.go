//go:build external

package callers

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"spoolgate/test/rig"
)

const apiKey = "the-examples-key"

// mishap answers one request in the gateway's place.
type mishap func(w http.ResponseWriter, r *http.Request, gateway http.Handler)

// dropAnswer lets the gateway store the request, and hangs up on the client.
func dropAnswer(_ http.ResponseWriter, r *http.Request, gateway http.Handler) {
	gateway.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// cutAnswer hangs up partway through a successful answer.
func cutAnswer(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
	gateway.ServeHTTP(httptest.NewRecorder(), r)
	w.Header().Set("Content-Length", "100")
	_, _ = w.Write([]byte(`{"id":`))
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// badGateway answers as a load balancer does, which is not in JSON.
func badGateway(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
}

// retryAfter is longer than any example's own first pause.
const retryAfter = 2 * time.Second

func limit(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Retry-After", fmt.Sprint(retryAfter.Seconds()))
	http.Error(w, `{"code":"rate_limited"}`, http.StatusTooManyRequests)
}

// front stands before a gateway, and has one mishap for each of the first requests.
type front struct {
	env []string

	mu       sync.Mutex
	requests []time.Time
}

func newFront(t *testing.T, g *rig.Gateway, mishaps ...mishap) *front {
	t.Helper()
	f, proxy := &front{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: g.Address()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		n := len(f.requests)
		f.requests = append(f.requests, time.Now())
		f.mu.Unlock()
		if n < len(mishaps) {
			mishaps[n](w, r, proxy)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.env = []string{"GATEWAY_URL=" + server.URL, "GATEWAY_KEY=" + apiKey}
	return f
}

func (f *front) requireRequests(t *testing.T, want int) []time.Time {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.requests) != want {
		t.Fatalf("the program made %d requests, want %d", len(f.requests), want)
	}
	return f.requests
}

// newKeyedGateway returns a gateway that needs apiKey, and a client of its metrics.
func newKeyedGateway(t *testing.T) (*rig.Gateway, *rig.Client) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "gateway.yaml")
	rig.Must(t, os.WriteFile(config, fmt.Appendf(nil, `callers: [{name: example, key_sha256: ["%x"]}]`, sha256.Sum256([]byte(apiKey))), 0o600))
	metrics, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	return newGateway(t, "--config", config, "--metrics-listen", metrics), rig.NewClient("http://" + metrics)
}

func TestPublishExamples(t *testing.T) {
	for _, name := range []string{"publish.sh", "publish.py", "publish.mjs", "publish.php"} {
		t.Run(name, func(t *testing.T) { testPublishExample(t, root+"examples/"+name) })
	}
}

func testPublishExample(t *testing.T, program string) {
	t.Helper()
	g, metrics := newKeyedGateway(t)
	publish := func(t *testing.T, f *front, order string) (status rig.Status, failure error) {
		t.Helper()
		printed, failure := execute(t, "", f.env, program, order)
		if err := json.Unmarshal([]byte(printed), &status); err != nil {
			t.Fatalf("it printed %q, and ended with: %v", printed, failure)
		}
		return status, failure
	}
	t.Run("lost answers", func(t *testing.T) {
		f := newFront(t, g, dropAnswer, cutAnswer, badGateway)
		status, err := publish(t, f, "1")
		rig.Must(t, err)
		f.requireRequests(t, 4)
		deliveries := delivered(t, metrics)
		if status.Status != rig.Acked || !status.Duplicate || len(deliveries) != 1 || rig.GatewayID(deliveries[0]) != status.ID {
			t.Errorf("it printed %+v, and %d messages arrived; want one, acked as a repeat", status, len(deliveries))
		}
	})
	t.Run("Retry-After", func(t *testing.T) {
		f := newFront(t, g, limit)
		_, err := publish(t, f, "2")
		rig.Must(t, err)
		if at := f.requireRequests(t, 2); at[1].Sub(at[0]) < retryAfter {
			t.Errorf("it came back after %v, and was told %v", at[1].Sub(at[0]), retryAfter)
		}
	})
	t.Run("refusal", func(t *testing.T) {
		f := newFront(t, g)
		if _, err := execute(t, "", append(f.env, "GATEWAY_KEY=wrong"), program, "3"); err == nil || !strings.Contains(err.Error(), "unauthorized") {
			t.Errorf("want a failure that names the problem, got: %v", err)
		}
		f.requireRequests(t, 1)
	})
	t.Run("bad outcome", func(t *testing.T) {
		rig.Must(t, broker.DeleteQueue(t.Context(), demo))
		if status, err := publish(t, newFront(t, g), "4"); err == nil || status.Reason.Code != "no_route" {
			t.Errorf("want a failure and no_route, got %v and %+v", err, status)
		}
	})
}

func TestOutboxExampleDeliversEachRowOnceAndInOrder(t *testing.T) {
	const rows, unaddressed = 1200, 700
	g, metrics := newKeyedGateway(t)
	database := filepath.Join(t.TempDir(), "app.db")
	sql := func(statement string) string {
		const script = "import sqlite3, sys; print(sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2]).fetchall())"
		printed, err := execute(t, "", nil, "python3", "-c", script, database, statement)
		rig.Must(t, err)
		return printed
	}
	drain := func(f *front) error {
		_, err := execute(t, "", f.env, root+"examples/outbox.py", database)
		return err
	}
	rig.Must(t, drain(newFront(t, g))) // creates the table
	sql(fmt.Sprintf(`WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT %d)
		INSERT INTO outbox (routing_key, json) SELECT iif(i = %d, '', 'demo'), i FROM n`, rows, unaddressed))

	// The first run ends between the gateway's answer and its own commit.
	sql(`CREATE TRIGGER crash BEFORE DELETE ON outbox BEGIN SELECT raise(ABORT, 'crash'); END`)
	if err := drain(newFront(t, g)); err == nil || !strings.Contains(err.Error(), "IntegrityError: crash") {
		t.Fatalf("want the first run to fail at its DELETE, got: %v", err)
	}
	sql(`DROP TRIGGER crash`)
	rig.Must(t, drain(newFront(t, g, dropAnswer, badGateway)))

	var want []string
	for i := 1; i <= rows; i++ {
		if i != unaddressed {
			want = append(want, fmt.Sprint(i))
		}
	}
	requireBodies(t, delivered(t, metrics), want...)
	if left := sql(`SELECT id, refusal LIKE '%routing_key%' FROM outbox`); left != fmt.Sprintf("[(%d, 1)]", unaddressed) {
		t.Errorf("the table holds %s; want only the row without a routing key, with its refusal", left)
	}
}
