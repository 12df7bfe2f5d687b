package spool

import (
	"strconv"
	"testing"
	"time"

	"spoolgate/internal/message"
)

func TestOnlyADestinationWithNothingQueuedOvertakes(t *testing.T) {
	options := testOptions(t.TempDir())
	lag := func(s *Spool) {
		s.Report(Report{Window: 2})
		receive(t, s, 2)
		<-time.After(lagAfter + 2*time.Millisecond) // the lag is itself a time
	}
	s, err := Open(options)
	must(t, err)
	var backlog []*draftMessage
	for i := range 1000 {
		backlog = append(backlog, to(strconv.Itoa(i), nil))
	}
	accept(t, s, backlog...)
	lag(s)

	ids := accept(t, s, to("500", nil), to("other", []byte("first")), to("other", []byte("second")), to("999", nil))
	claims := receive(t, s, 2)
	if len(claims) != 2 || claims[0].ID != ids[1] || claims[1].ID != ids[2] || string(load(t, s, claims[1]).Body) != "second" {
		t.Errorf("claimed %+v", claims)
	}
	closeAndCheck(t, s)

	s = open(t, options)
	lag(s)
	if accept(t, s, to("500", nil)); len(s.Claims()) > 0 {
		t.Error("after a restart, a message overtook its own destination")
	}
}

func TestAFloodOfNewDestinationsStarvesNoOther(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	waiting := accept(t, s, many(2, to("old", nil))...)
	s.Report(Report{Window: 1})
	first := receive(t, s, 1)[0]
	<-time.After(lagAfter + 2*time.Millisecond)
	for i := range overtakeBudget / blockRows {
		accept(t, s, many(blockRows, to(strconv.Itoa(i), nil))...)
	}
	receive(t, s, overtakeBudget*3/4)

	elsewhere := to("a", nil)
	elsewhere.Exchange = "other"
	passing := accept(t, s, elsewhere)
	expectClaims(t, receive(t, s, 1), passing)
	s.Report(Report{Window: 1, Outcomes: []Outcome{{Ticket: first.Ticket, State: message.Acked}}})
	expectClaims(t, receive(t, s, 1), waiting[1:])

	s.Report(Report{Window: 1, Stranded: overtakeBudget / 2})
	passing = accept(t, s, to("past the stuck ones", nil))
	expectClaims(t, receive(t, s, 1), passing)
}

func TestAMessageOvertakesAFloodThatHasJustBegun(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	s.Report(Report{Window: longLine})
	accept(t, s, many(2*longLine, to("flood", nil))...)
	receive(t, s, longLine)
	passing := accept(t, s, to("other", nil))
	expectClaims(t, receive(t, s, 1), passing)
}
