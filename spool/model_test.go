package spool

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spoolgate/internal/message"
)

// modelMessage is what a spool must know of one message.
type modelMessage struct {
	id         message.ID
	sent       *message.Message
	state      message.State
	attempts   int
	duplicated bool
	claimed    bool
	// retried is set once a fault has released the message from its order.
	retried bool
}

// model plays the API and the relay, and predicts what the spool answers.
type model struct {
	options  Options
	spool    *Spool
	messages []*modelMessage
	byID     map[message.ID]*modelMessage
	claims   []Claim
	held     []Scope
}

var routingKeys = []string{"a", "b", "c"}

// TestModel prints its seed on failure, to be given back with -rapid.seed.
func TestModel(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "") //nolint:usetesting // rapid.T has no TempDir
		must(t, err)
		m := &model{options: testOptions(dir), byID: map[message.ID]*modelMessage{}}
		m.spool, err = Open(m.options)
		must(t, err)
		defer func() {
			closeAndCheck(t, m.spool)
			must(t, os.RemoveAll(dir))
		}()
		t.Repeat(map[string]func(*rapid.T){
			"accept": m.accept, "claim": m.claim, "settle": m.settle, "hold": m.hold, "reopen": m.reopen, "": m.check,
		})
	})
}

func (m *model) accept(t *rapid.T) {
	count := rapid.SampledFrom([]int{1, 2, 7, blockRows + 3}).Draw(t, "count")
	first, stride := rapid.IntRange(0, 2).Draw(t, "first key"), rapid.IntRange(0, 1).Draw(t, "stride")
	size := rapid.SampledFrom([]int{0, 1, 200, 3000, blobBytes}).Draw(t, "size") / count
	batch := make([]*message.Message, count)
	for i := range batch {
		body := bytes.Repeat([]byte{byte(len(m.messages) + i)}, size+i%3)
		batch[i] = to(routingKeys[(first+i*stride)%len(routingKeys)], body)
	}
	for i, id := range accept(t, m.spool, batch...) {
		if m.byID[id] != nil {
			t.Fatalf("ID %s was issued twice", id)
		}
		m.byID[id] = &modelMessage{id: id, sent: batch[i], state: message.Pending}
		m.messages = append(m.messages, m.byID[id])
	}
}

func (m *model) claimable(mm *modelMessage) bool {
	return mm.state == message.Pending && !mm.claimed && !slices.ContainsFunc(m.held, func(s Scope) bool {
		return s.WholeExchange || s.Destination == mm.sent.Destination
	})
}

func (m *model) claim(t *rapid.T) {
	available := 0
	for _, mm := range m.messages {
		if m.claimable(mm) {
			available++
		}
	}
	room := rapid.SampledFrom([]int{1, 5, 300}).Draw(t, "room")
	m.spool.Report(Report{Window: len(m.claims) + room})
	claims := receive(t, m.spool, min(room, available))
	m.spool.Report(Report{})
	flush(t, m.spool)
	if len(claims) > min(room, available) || len(m.spool.Claims()) > 0 {
		t.Fatalf("got more than %d claims", min(room, available))
	}

	for _, c := range claims {
		mm := m.byID[c.ID]
		if !m.claimable(mm) {
			t.Fatalf("message %d was claimed, though it is held, claimed or settled", c.ID.Sequence())
		}
		m.checkOrder(t, mm)
		mm.claimed = true
	}
	m.claims = append(m.claims, claims...)
}

func (m *model) checkOrder(t *rapid.T, next *modelMessage) {
	for _, earlier := range m.messages[:next.id.Sequence()] {
		if earlier.sent.Destination == next.sent.Destination && m.claimable(earlier) && !earlier.retried && !next.retried {
			t.Fatalf("message %d overtook message %d", next.id.Sequence(), earlier.id.Sequence())
		}
	}
}

func (m *model) settle(t *rapid.T) {
	stride := rapid.IntRange(1, 3).Draw(t, "stride")
	kinds := rapid.SliceOfN(rapid.SampledFrom([]string{"ack", "ack", "return", "fail", "lose", "nack"}), 1, 3).Draw(t, "outcomes")
	var report Report
	var remaining []Claim
	for i, c := range m.claims {
		if i%stride != 0 {
			remaining = append(remaining, c)
			continue
		}
		mm := m.byID[c.ID]
		if loaded := load(t, m.spool, c); loaded.Corrupt != nil || !bytes.Equal(loaded.Body, mm.sent.Body) {
			t.Fatalf("message %d came back with another body (%v)", c.ID.Sequence(), loaded.Corrupt)
		}
		o := Outcome{ID: c.ID, Attempted: true}
		switch kind := kinds[i%len(kinds)]; kind {
		case "ack":
			o.State = message.Acked
		case "return":
			o.State = message.Returned
		case "fail":
			o.State = message.Failed
		default:
			o.State, o.MaybeDuplicated, mm.duplicated, mm.retried = message.Pending, true, true, true
			if kind == "nack" {
				o.RetryAt = time.Now()
			}
		}
		mm.state, mm.claimed = o.State, false
		mm.attempts++
		report.Outcomes = append(report.Outcomes, o)
	}
	m.claims = remaining
	m.spool.Report(report)
	flush(t, m.spool)
}

func (m *model) hold(t *rapid.T) {
	m.held = []Scope{}
	for _, routingKey := range rapid.SliceOfN(rapid.SampledFrom(append(routingKeys[:2:2], "")), 0, 2).Draw(t, "held") {
		m.held = append(m.held, Scope{Destination: to(routingKey, nil).Destination, WholeExchange: routingKey == ""})
	}
	m.spool.Report(Report{Held: slices.Clone(m.held)})
}

// reopen leaves the claims without outcomes, as a crash does.
func (m *model) reopen(t *rapid.T) {
	closeAndCheck(t, m.spool)
	for _, c := range m.claims {
		mm := m.byID[c.ID]
		mm.claimed, mm.duplicated, mm.retried = false, true, true
	}
	m.claims, m.held = nil, nil
	var err error
	m.spool, err = Open(m.options)
	must(t, err)
}

func (m *model) check(t *rapid.T) {
	ids := make([]message.ID, len(m.messages))
	var want Stats
	for i, mm := range m.messages {
		ids[i] = mm.id
		if mm.state == message.Pending {
			want.Pending++
		} else if mm.state != message.Acked {
			want.DeadLetters++
		}
	}
	lookups, err := m.spool.Statuses(ids...)
	must(t, err)
	for i, mm := range m.messages {
		l := lookups[i]
		if l.Err != nil || l.State != mm.state || l.Attempts != mm.attempts || l.MaybeDuplicated != mm.duplicated ||
			l.Destination != mm.sent.Destination {
			t.Fatalf("message %d has status %+v, want %+v", i, l, mm)
		}
	}
	if got := m.spool.Stats(); got.Pending != want.Pending || got.DeadLetters != want.DeadLetters {
		t.Fatalf("stats are %+v, want %+v", got, want)
	}
}
