//go:build linux && drills

package drill

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// TestSubscription follows each message from its publish to the endpoint or the
// dead-letter queue, with poison among them, while each party is killed in turn.
func TestSubscription(t *testing.T) {
	t.Parallel()
	node := rabbit.New(t, rabbit.Options{Series: series})
	for name, f := range map[string]struct {
		rounds int
		strike func(*drill, *service) (repair func())
	}{
		"gateway_killed": {8, func(d *drill, _ *service) func() { d.kill(); return d.start }},
		"broker_killed": {2, func(d *drill, _ *service) func() {
			node.Kill()
			return func() { d.must(node.Start(d.patiently())) }
		}},
		"endpoint_killed": {4, func(d *drill, s *service) func() {
			d.must(s.server.Close())
			return func() {
				d.must(d.gateway.AwaitMetric(d.patiently(), 1, "gateway_subscription_state", "state=paused"))
				s.start()
			}
		}},
	} {
		for suffix, order := range map[string]string{"": "", "+ordered": "order_by: header.lane"} {
			t.Run(name+suffix, func(t *testing.T) {
				d := newDrill(t, node)
				s := newService(d, order)
				d.start()
				d.traffic(s.source)
				d.endure(queueAge)
				for round := range f.rounds {
					s.awaitMore(d.rate / 2)
					var repair func()
					d.strikeMidFlight(s.source(1), func() { repair = f.strike(d, s) })
					d.faults = round + 1
					repair()
				}
				s.awaitMore(d.rate)
				s.finish()
			})
		}
	}
}

// service is the endpoint. It enters each message in the history once, since a
// subscription may repeat any.
type service struct {
	*drill
	queue   string
	address string
	server  *http.Server

	mu      sync.Mutex
	ended   map[string]bool // by ID
	repeats int
}

func newService(d *drill, order string) *service {
	address, err := rig.FreeAddress(d.patiently())
	d.must(err)
	s := &service{drill: d, queue: d.own("work"), address: address, ended: map[string]bool{}}
	config := filepath.Join(d.t.TempDir(), "gateway.yaml")
	d.must(os.WriteFile(config, fmt.Appendf(nil, `
topology: {queues: [{name: %[1]s}]}
subscriptions: [{name: work, queue: %[1]s, url: "http://%s", retry: [20ms, 50ms, 50ms], %s}]`, s.queue, address, order), 0o600))
	d.gateway.Args = append(d.gateway.Args, "--config", config)
	s.start()
	d.t.Cleanup(func() { _ = s.server.Close() })
	return s
}

func (s *service) start() {
	listener, err := new(net.ListenConfig).Listen(s.patiently(), "tcp", s.address)
	s.must(err)
	server := &http.Server{Handler: s}
	s.server = server
	go func() { _ = server.Serve(listener) }() // it returns when the server is closed
}

func (s *service) source(serial history.Serial) load.Message {
	headers := map[string]any{"lane": serial % 64}
	switch serial % 200 {
	case 0:
		headers["kind"] = "poison"
	case 100:
		headers["kind"] = "flaky"
	}
	return load.Message{RoutingKey: s.queue, Queue: s.queue, Headers: headers}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	time.Sleep(time.Millisecond) // its work, so that a kill finds requests under way
	switch headers := r.Header.Get("X-Gateway-Headers"); {
	case err != nil || r.Context().Err() != nil || strings.Contains(headers, "poison"):
		panic(http.ErrAbortHandler)
	case strings.Contains(headers, "flaky") && r.Header.Get("X-Gateway-Attempt") == "1":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		s.end(r.Header.Get("X-Gateway-Id"), body)
	}
}

func (s *service) end(id string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended[id] {
		s.repeats++
		return
	}
	s.ended[id] = true
	s.client.Arrive(s.queue, id, body)
}

func (s *service) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ended)
}

func (s *service) awaitMore(count int) {
	want := s.count() + count
	s.eventually(func() error {
		if got := s.count(); got < want {
			return fmt.Errorf("the endpoint is %d messages short", want-got)
		}
		return nil
	})
}

// finish waits for every queue but the dead-letter one to be empty, and judges.
func (s *service) finish() {
	s.stopBackground()
	s.awaitDrained()
	// The queues are not read at one moment, and a message may be moving between them.
	for range 2 {
		s.eventually(func() error {
			for line := range strings.Lines(s.ctl("list_queues", "name", "messages")) {
				if name, depth, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(name, s.queue) && name != s.queue+".dlq" && depth != "0" {
					return fmt.Errorf("queue %s holds %s messages", name, depth)
				}
			}
			return nil
		})
	}
	poisoned := 0
	s.must(s.broker.ConsumeEach(s.patiently(), s.queue+".dlq", func(d amqp.Delivery) {
		if s.end(rig.GatewayID(d), d.Body); d.Headers["kind"] != "poison" {
			s.t.Errorf("a sound message was dead-lettered: %v", d.Headers)
		}
		poisoned++
	}))
	if poisoned == 0 {
		s.t.Error("no poison was dead-lettered")
	}
	s.duplicates = s.repeats
	s.drill.finish()
}
