package consume

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"spoolgate/test/rig"
)

// pushed is one request that an endpoint received.
type pushed struct {
	*http.Request
	body    string
	attempt int
	at      time.Time
}

// endpoint is a user's service, which keeps its address while it is down.
type endpoint struct {
	t       *testing.T
	address string
	answer  func(http.ResponseWriter, pushed)
	server  *httptest.Server

	mu       sync.Mutex
	requests []pushed
}

func accepting(http.ResponseWriter, pushed) {}

func newEndpoint(t *testing.T, answer func(http.ResponseWriter, pushed)) *endpoint {
	t.Helper()
	address, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	e := &endpoint{t: t, address: address, answer: answer}
	e.up()
	return e
}

func (e *endpoint) url() string { return "http://" + e.address + "/hook" }

func (e *endpoint) up() {
	listener, err := new(net.ListenConfig).Listen(e.t.Context(), "tcp", e.address)
	rig.Must(e.t, err)
	e.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: e}}
	e.server.Start()
	e.t.Cleanup(e.server.Close)
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	attempt, _ := strconv.Atoi(r.Header.Get("X-Gateway-Attempt"))
	p := pushed{r, string(body), attempt, time.Now()}
	e.mu.Lock()
	e.requests = append(e.requests, p)
	e.mu.Unlock()
	e.answer(w, p)
}

// received returns the requests so far, or only those with one of the bodies.
func (e *endpoint) received(bodies ...string) []pushed {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.requests), func(p pushed) bool { return len(bodies) > 0 && !slices.Contains(bodies, p.body) })
}

func (e *endpoint) await(count int, bodies ...string) []pushed {
	e.t.Helper()
	rig.Eventually(e.t, patience, func() error {
		if got := len(e.received(bodies...)); got < count {
			return fmt.Errorf("the endpoint has had %d requests, want %d", got, count)
		}
		return nil
	})
	return e.received(bodies...)
}

func bodiesOf(requests []pushed) (bodies []string) {
	for _, p := range requests {
		bodies = append(bodies, p.body)
	}
	return bodies
}

// hold keeps a request open until released, or until the gateway gives it up.
func hold(p pushed, released <-chan struct{}) {
	select {
	case <-released:
	case <-p.Context().Done():
	}
}

// subscribed is the config of subscription "work" on queue "work".
func subscribed(url, settings string) string {
	return fmt.Sprintf("subscriptions: [{name: work, queue: work, url: %q, %s}]\n", url, settings)
}

// subscribe declares queue "work", and starts a gateway that pushes it.
func subscribe(t *testing.T, settings string, answer func(http.ResponseWriter, pushed)) (*vhost, gateway, *endpoint) {
	t.Helper()
	v, e := newVHost(t), newEndpoint(t, answer)
	g := v.start("topology: {queues: [{name: work}]}\n" + subscribed(e.url(), settings))
	g.awaitState("running")
	return v, g, e
}
