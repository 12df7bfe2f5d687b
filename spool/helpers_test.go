package spool

import (
	"context"
	"testing"
	"time"

	"go.opentelemetry.io/otel/metric/noop"
	"go.uber.org/goleak"

	"spoolgate/internal/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait, so that a fault fails a test and does not hang it.
const patience = 20 * time.Second

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func testOptions(dir string) Options {
	return Options{
		Dir:       dir,
		MaxBytes:  1 << 30,
		Retention: Retention{Acked: time.Hour, Idempotency: time.Hour},
		Identity:  Identity{Replica: "test", VHost: "/"},
		Meter:     noop.Meter{},
	}
}

// open opens a spool that is closed and checked when the test ends.
func open(t *testing.T, options Options) *Spool {
	t.Helper()
	s, err := Open(options)
	must(t, err)
	t.Cleanup(func() { closeAndCheck(t, s) })
	return s
}

func closeAndCheck(t failer, s *Spool) {
	t.Helper()
	must(t, s.Close())
	findings, err := Check(s.options.Dir)
	if err != nil || len(findings.Corrupt) > 0 {
		t.Fatalf("the check found %+v (%v)", findings, err)
	}
}

// draftMessage is a message and its terms.
type draftMessage struct {
	message.Message
	message.Terms
}

func to(routingKey string, body []byte) *draftMessage {
	return &draftMessage{Message: message.Message{Destination: message.Destination{Exchange: "x", RoutingKey: routingKey}, Mandatory: true, Body: body}}
}

func (d *draftMessage) under(terms message.Terms) *draftMessage {
	d.Terms = terms
	return d
}

func tryAccept(s *Spool, messages ...*draftMessage) ([]Receipt, error) {
	batch := NewBatch(0)
	defer batch.Release()
	batch.Owner.Caller = "caller"
	for _, m := range messages {
		batch.Add(&m.Message, &m.Terms)
	}
	if err := s.Accept(batch); err != nil {
		return nil, err
	}
	return batch.Receipts(), nil
}

func accept(t failer, s *Spool, messages ...*draftMessage) (ids []message.ID) {
	t.Helper()
	receipts, err := tryAccept(s, messages...)
	must(t, err)
	for _, r := range receipts {
		ids = append(ids, r.ID)
	}
	return ids
}

// flush returns once the reports made so far are committed.
func flush(t failer, s *Spool) {
	t.Helper()
	accept(t, s)
}

// receive waits for count claims.
func receive(t failer, s *Spool, count int) (claims []Claim) {
	t.Helper()
	timeout := time.After(patience)
	for len(claims) < count {
		select {
		case more := <-s.Claims():
			claims = append(claims, more...)
		case <-timeout:
			t.Fatalf("got %d claims, want %d", len(claims), count)
		}
	}
	return claims
}

// claim takes exactly count claims, and leaves the window shut.
func claim(t failer, s *Spool, count int) []Claim {
	t.Helper()
	s.Report(Report{Window: count})
	defer s.Report(Report{})
	return receive(t, s, count)
}

func settleAll(t failer, s *Spool, claims []Claim, state message.State) {
	t.Helper()
	var report Report
	for _, c := range claims {
		report.Outcomes = append(report.Outcomes, Outcome{Ticket: c.Ticket, State: state, Attempted: true})
	}
	s.Report(report)
	flush(t, s)
}

func load(t failer, s *Spool, c Claim) Loaded {
	t.Helper()
	loaded, err := s.NewLoader().Load([]*Claim{&c})
	must(t, err)
	return loaded[0]
}

func lookUp(t failer, s *Spool, id message.ID) Lookup {
	t.Helper()
	lookups, err := s.Statuses(id)
	must(t, err)
	return lookups[0]
}

// eventually waits for a condition that only a commit can bring about.
func eventually(t failer, s *Spool, what string, condition func() bool) {
	t.Helper()
	timeout := time.After(patience)
	for synced := s.synced.Load(); !condition(); synced = s.synced.Load() {
		select {
		case <-synced.superseded:
		case <-timeout:
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// deadNow lists dead letters without waiting for any.
func deadNow(s *Spool) func(Query) (Page, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return func(q Query) (Page, error) { return s.ListDead(ctx, q) }
}

func listAll(t failer, list func(Query) (Page, error)) (ids []message.ID) {
	t.Helper()
	for page := (Page{More: true}); page.More; {
		var err error
		page, err = list(Query{After: page.Next, Limit: 100, Match: func(*message.Status) bool { return true }})
		must(t, err)
		for _, status := range page.Statuses {
			ids = append(ids, status.ID)
		}
	}
	return ids
}
