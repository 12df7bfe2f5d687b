package spool

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"spoolgate/internal/message"
)

func TestLiveMessageGoesAheadOfAHeldReplay(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	slow := to("slow", nil)
	dead := accept(t, s, many(3*blockRows, slow)...)
	settleAll(t, s, claim(t, s, len(dead)), message.Returned)

	s.Report(Report{Window: 1, Held: map[Scope]message.Reason{{Destination: slow.Destination}: {}}})
	replayAll(t, s)
	s.Report(Report{Held: map[Scope]message.Reason{}})
	live := accept(t, s, slow)[0]

	var order []message.ID
	for len(order) <= len(dead) {
		claims := claim(t, s, min(8, len(dead)+1-len(order)))
		for _, c := range claims {
			order = append(order, c.ID)
		}
		settleAll(t, s, claims, message.Acked)
	}
	at := slices.Index(order, live)
	if at < 0 || at >= 8 {
		t.Fatalf("the live message was claimed in place %d", at)
	}
	if !slices.Equal(slices.Delete(order, at, at+1), dead) {
		t.Error("the replay went out of order")
	}
}

func TestReplayKeepsItsOrderWhenClaimsComeBack(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	dead := accept(t, s, many(32, to("a", nil))...)
	settleAll(t, s, claim(t, s, len(dead)), message.Returned)
	replayAll(t, s)
	settleAll(t, s, claim(t, s, len(dead)/2), message.Pending)
	expectClaims(t, claim(t, s, len(dead)), dead)
}

func replayAll(t *testing.T, s *Spool) {
	t.Helper()
	_, err := s.RunBulk(t.Context(), Bulk{Action: BulkReplay, Match: func(*message.Status) bool { return true }})
	must(t, err)
}

func expectClaims(t *testing.T, claims []Claim, want []message.ID) {
	t.Helper()
	for i, c := range claims {
		if c.ID != want[i] {
			t.Fatalf("claim %d is for %s, want %s", i, c.ID, want[i])
		}
	}
}

func TestLastOfABusyRunIsClaimedUnasked(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	s.Report(Report{Window: 1000})
	var ids []message.ID
	for range 20 * busyStreak {
		ids = append(ids, accept(t, s, to("a", nil))...)
	}
	expectClaims(t, receive(t, s, len(ids)), ids)
}

func TestRowDoesNotKeepItsRequestAlive(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	url := strings.Repeat("x", 64<<10)
	alive := weak.Make(unsafe.StringData(url))
	accept(t, s, to(url[:5], nil).under(message.Terms{IdempotencyKey: url[5:10]}))
	if runtime.GC(); alive.Value() != nil {
		t.Error("the spool holds the whole text that a routing key or a key was a part of")
	}
}
