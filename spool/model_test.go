package spool

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spoolgate/internal/message"
)

// modelMessage is what a spool must know of one message.
type modelMessage struct {
	*draftMessage
	id         message.ID
	state      message.State
	attempts   int
	duplicated bool
	claimed    bool
	dead       bool
	// disturbed is set once a fault or a replay has released it from the order accepted.
	disturbed bool
}

// model plays the API and the relay, and predicts what the spool answers.
type model struct {
	options  Options
	spool    *Spool
	messages []*modelMessage
	byID     map[message.ID]*modelMessage
	byKey    map[string]*modelMessage
	chains   map[string][]*modelMessage
	dead     []*modelMessage
	claims   []Claim
	held     []Scope
	paused   []Scope
}

var routingKeys = []string{"a", "b", "c"}

// TestModel prints its seed on failure, to be given back with -rapid.seed.
func TestModel(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "") //nolint:usetesting // each case removes its own, and rapid.T has no TempDir
		must(t, err)
		m := &model{
			options: testOptions(dir),
			byID:    map[message.ID]*modelMessage{}, byKey: map[string]*modelMessage{}, chains: map[string][]*modelMessage{},
		}
		m.spool, err = Open(m.options)
		must(t, err)
		defer func() {
			closeAndCheck(t, m.spool)
			must(t, os.RemoveAll(dir))
		}()
		t.Repeat(map[string]func(*rapid.T){
			"accept": m.accept, "accept keyed": m.acceptKeyed, "claim": m.claim, "settle": m.settle, "amend": m.amend,
			"hold": m.hold, "pause": m.pause, "reopen": m.reopen, "": m.check,
		})
	})
}

func (m *model) add(t *rapid.T, id message.ID, sent *draftMessage) {
	if m.byID[id] != nil {
		t.Fatalf("ID %s was issued twice", id)
	}
	mm := &modelMessage{draftMessage: sent, id: id, state: message.Pending}
	m.byID[id], m.byKey[sent.IdempotencyKey], m.messages = mm, mm, append(m.messages, mm)
	m.join(mm)
}

func (m *model) join(mm *modelMessage) {
	if chain := m.chains[mm.OrderingKey]; mm.OrderingKey != "" && !slices.Contains(chain, mm) {
		m.chains[mm.OrderingKey] = append(chain, mm)
	}
}

func without(list []*modelMessage, mm *modelMessage) []*modelMessage {
	return slices.DeleteFunc(list, func(other *modelMessage) bool { return other == mm })
}

func (m *model) end(mm *modelMessage, state message.State) {
	mm.state, mm.dead = state, state != message.Acked
	if mm.dead {
		m.dead = append(m.dead, mm)
	}
	if !mm.dead || !mm.HoldOnFailure {
		m.chains[mm.OrderingKey] = without(m.chains[mm.OrderingKey], mm)
	}
}

func (m *model) accept(t *rapid.T) {
	count := rapid.SampledFrom([]int{1, 2, 7, blockRows + 3}).Draw(t, "count")
	first, stride := rapid.IntRange(0, 2).Draw(t, "first key"), rapid.IntRange(0, 1).Draw(t, "stride")
	size := rapid.SampledFrom([]int{0, 1, 200, 3000, blobBytes}).Draw(t, "size") / count
	batch := make([]*draftMessage, count)
	for i := range batch {
		body := bytes.Repeat([]byte{byte(len(m.messages) + i)}, size+i%3)
		batch[i] = to(routingKeys[(first+i*stride)%len(routingKeys)], body)
	}
	for i, id := range accept(t, m.spool, batch...) {
		m.add(t, id, batch[i])
	}
}

func (m *model) acceptKeyed(t *rapid.T) {
	batch := make([]*draftMessage, rapid.IntRange(1, 4).Draw(t, "count"))
	bodies, conflict := map[string][]byte{}, false
	for i := range batch {
		d := to("a", []byte(rapid.SampledFrom([]string{"x", "x", "x", "y"}).Draw(t, "body"))).under(message.Terms{
			IdempotencyKey: rapid.SampledFrom([]string{"", "", "1", "2", "3", "4"}).Draw(t, "idempotency key"),
			OrderingKey:    rapid.SampledFrom([]string{"o", "p", ""}).Draw(t, "ordering key"),
			HoldOnFailure:  rapid.Bool().Draw(t, "hold"),
		})
		if first := m.byKey[d.IdempotencyKey]; first != nil {
			bodies[d.IdempotencyKey] = first.Body
		} else if bodies[d.IdempotencyKey] == nil {
			bodies[d.IdempotencyKey] = d.Body
		}
		batch[i], conflict = d, conflict || (d.IdempotencyKey != "" && !bytes.Equal(bodies[d.IdempotencyKey], d.Body))
	}
	receipts, err := tryAccept(m.spool, batch...)
	if _, refused := errors.AsType[*ConflictError](err); refused != conflict || (err != nil && !refused) {
		t.Fatalf("Accept returned %v, and a conflict is %v", err, conflict)
	}
	for i, got := range receipts {
		if first := m.byKey[batch[i].IdempotencyKey]; first == nil || batch[i].IdempotencyKey == "" {
			m.add(t, got.ID, batch[i])
		} else if want := (Receipt{first.id, first.state, true}); got != want {
			t.Fatalf("a repeat got %+v, want %+v", got, want)
		}
	}
}

func (m *model) claimable(mm *modelMessage) bool {
	stopped := func(s Scope) bool { return s.WholeExchange || s.Destination == mm.Destination }
	return mm.state == message.Pending && !mm.claimed && (mm.OrderingKey == "" || m.chains[mm.OrderingKey][0] == mm) &&
		!slices.ContainsFunc(m.held, stopped) && !slices.ContainsFunc(m.paused, stopped)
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
			t.Fatalf("message %d was claimed, though it is held, behind, claimed or settled", c.Ticket)
		}
		m.checkOrder(t, mm)
		mm.claimed = true
	}
	m.claims = append(m.claims, claims...)
}

func (m *model) checkOrder(t *rapid.T, next *modelMessage) {
	plain := func(mm *modelMessage) bool { return !mm.disturbed && mm.OrderingKey == "" }
	for _, earlier := range m.messages[:next.id.Sequence()-firstSequence] {
		if earlier.Destination == next.Destination && m.claimable(earlier) && plain(earlier) && plain(next) {
			t.Fatalf("message %d overtook message %d", next.id.Sequence(), earlier.id.Sequence())
		}
	}
}

func (m *model) settle(t *rapid.T) {
	stride := rapid.IntRange(1, 3).Draw(t, "stride")
	states := rapid.SliceOfN(rapid.SampledFrom([]message.State{message.Acked, message.Returned, message.Failed, message.Pending}), 1, 3).Draw(t, "outcomes")
	nacked := rapid.Bool().Draw(t, "nacked")
	var report Report
	var remaining []Claim
	for i, c := range m.claims {
		if i%stride != 0 {
			remaining = append(remaining, c)
			continue
		}
		mm := m.byID[c.ID]
		if loaded := load(t, m.spool, c); loaded.Corrupt != nil || !bytes.Equal(loaded.Body, mm.Body) {
			t.Fatalf("message %d came back with another body (%v)", c.Ticket, loaded.Corrupt)
		}
		o := Outcome{Ticket: c.Ticket, State: states[i%len(states)], Attempted: true}
		if o.State != message.Pending {
			m.end(mm, o.State)
		} else if o.MaybeDuplicated, mm.duplicated, mm.disturbed = true, true, true; nacked {
			o.RetryAt = time.Now()
		}
		mm.claimed = false
		mm.attempts++
		report.Outcomes = append(report.Outcomes, o)
	}
	m.claims = remaining
	m.spool.Report(report)
	flush(t, m.spool)
}

func (m *model) amend(t *rapid.T) {
	if len(m.messages) == 0 {
		t.Skip("there is nothing to amend")
	}
	candidates := slices.Concat(m.messages[max(len(m.messages)-3, 0):], m.chains["o"], m.dead[:min(len(m.dead), 3)])
	mm := candidates[rapid.IntRange(0, len(candidates)-1).Draw(t, "message")]
	switch action := rapid.SampledFrom([]string{"cancel", "replay", "discard"}).Draw(t, "action"); {
	case action == "cancel" && mm.claimed:
		expectError(t, m.spool.Cancel(mm.id), ErrInFlight)
	case action == "cancel" && mm.state == message.Pending:
		must(t, m.spool.Cancel(mm.id))
		m.end(mm, message.Failed)
	case !mm.dead:
		expectError(t, m.spool.Replay(mm.id, mm.Destination), ErrNotDead)
	case action == "replay":
		must(t, m.spool.Replay(mm.id, mm.Destination))
		mm.state, mm.dead, mm.attempts, mm.disturbed, m.dead = message.Pending, false, 0, true, without(m.dead, mm)
		m.join(mm)
	default:
		must(t, m.spool.Discard(mm.id))
		mm.dead, m.dead, m.chains[mm.OrderingKey] = false, without(m.dead, mm), without(m.chains[mm.OrderingKey], mm)
	}
}

func expectError(t failer, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func drawScopes(t *rapid.T) []Scope {
	scopes := []Scope{}
	for _, routingKey := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", ""}), 0, 2).Draw(t, "scopes") {
		scopes = append(scopes, Scope{Destination: to(routingKey, nil).Destination, WholeExchange: routingKey == ""})
	}
	return scopes
}

func (m *model) hold(t *rapid.T) {
	m.held = drawScopes(t)
	report := Report{Held: map[Scope]message.Reason{}}
	for _, scope := range m.held {
		report.Held[scope] = message.Reason{}
	}
	m.spool.Report(report)
}

func (m *model) pause(t *rapid.T) {
	must(t, m.spool.Resume(Pause{Everything: true}))
	m.paused = drawScopes(t)
	for _, scope := range m.paused {
		must(t, m.spool.Pause(Pause{Scope: scope}))
	}
}

// reopen leaves the claims without outcomes, as a crash does.
func (m *model) reopen(t *rapid.T) {
	closeAndCheck(t, m.spool)
	for _, c := range m.claims {
		mm := m.byID[c.ID]
		mm.claimed, mm.duplicated, mm.disturbed = false, true, true
	}
	m.claims, m.held = nil, nil
	var err error
	m.spool, err = Open(m.options)
	must(t, err)
}

func (m *model) check(t *rapid.T) {
	var ids, pending, dead []message.ID
	for _, mm := range m.messages {
		if ids = append(ids, mm.id); mm.state == message.Pending {
			pending = append(pending, mm.id)
		}
	}
	for _, mm := range m.dead {
		dead = append(dead, mm.id)
	}
	lookups, err := m.spool.Statuses(ids...)
	must(t, err)
	for i, mm := range m.messages {
		if l := lookups[i]; l.Err != nil || l.State != mm.state || l.Attempts != mm.attempts || l.MaybeDuplicated != mm.duplicated ||
			l.Destination != mm.Destination || l.IdempotencyKey != mm.IdempotencyKey {
			t.Fatalf("message %d has status %+v, want %+v", i, l, mm)
		}
	}
	if got := listAll(t, m.spool.ListPending); !slices.Equal(got, pending) {
		t.Fatalf("pending are %v, want %v", got, pending)
	}
	if got := listAll(t, deadNow(m.spool)); !slices.Equal(got, dead) {
		t.Fatalf("dead letters are %v, want %v", got, dead)
	}
}
