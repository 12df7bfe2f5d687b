package spool

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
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
		Retention: Retention{Acked: time.Hour},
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
	must(t, inspect(filepath.Join(s.options.Dir, fileName), checkConsistent))
}

// checkConsistent holds the pages, the indexes, the totals and the blobs
// against the ledger.
func checkConsistent(tx *bolt.Tx) error {
	for err := range tx.Check() {
		return err
	}
	want := map[bucket][]string{}
	var used usage
	err := ledgerBucket.in(tx).ForEach(func(k, value []byte) (err error) {
		b := &block{number: lastPart(k)}
		if b.rows, err = decodeRows(nil, b.number, value); err != nil {
			return err
		}
		used.replace(usage{}, usageOf(b, len(value)))
		for _, e := range indexEntries(nil, b) {
			want[e.index] = append(want[e.index], string(e.key(b.number)))
		}
		for _, r := range b.rows {
			if r.record.size != 0 {
				want[blobsBucket] = append(want[blobsBucket], string(key(b.sequence(int(r.record.blob)))))
			}
			if r.deadPosition != 0 {
				want[deadBucket] = append(want[deadBucket], string(key(r.deadPosition)))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for name := blobsBucket; name < bucketCount; name++ {
		var got []string
		_ = name.in(tx).ForEach(func(k, _ []byte) error { got = append(got, string(k)); return nil })
		slices.Sort(want[name])
		if !slices.Equal(got, slices.Compact(want[name])) {
			return fmt.Errorf("bucket %s has keys %x, and the ledger calls for %x", bucketNames[name], got, want[name])
		}
	}
	if totals, err := readTotals(tx); err != nil || totals.usage != used {
		return fmt.Errorf("totals are %+v (%w), and the ledger adds up to %+v", totals.usage, err, used)
	}
	return nil
}

func to(routingKey string, body []byte) *message.Message {
	return &message.Message{Destination: message.Destination{Exchange: "x", RoutingKey: routingKey}, Mandatory: true, Body: body}
}

func tryAccept(s *Spool, messages ...*message.Message) ([]message.ID, error) {
	batch := NewBatch(0)
	defer batch.Release()
	for _, m := range messages {
		batch.Add(m)
	}
	if err := s.Accept(batch); err != nil {
		return nil, err
	}
	ids := make([]message.ID, batch.Len())
	for i := range ids {
		ids[i] = batch.ID(i)
	}
	return ids, nil
}

func accept(t failer, s *Spool, messages ...*message.Message) []message.ID {
	t.Helper()
	ids, err := tryAccept(s, messages...)
	must(t, err)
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
		report.Outcomes = append(report.Outcomes, Outcome{ID: c.ID, State: state, Attempted: true})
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
