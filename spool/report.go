package spool

import (
	"time"

	"spoolgate/internal/message"
)

// Report is what the relay tells the spool.
type Report struct {
	Outcomes []Outcome
	// Window is the most claims that may be without an outcome.
	Window int
	// Stranded is how many of them are for destinations that do not move.
	Stranded int
	// Held, unless nil, replaces the scopes for which no claims are wanted. Their
	// reasons, where not zero, show in statuses.
	Held map[Scope]message.Reason
}

// Outcome ends a claim.
type Outcome struct {
	Ticket Ticket
	// State is final, or Pending for a message that is to be claimed again.
	State  message.State
	Reason message.Reason
	// RetryAt delays a pending message. If zero, it goes back to the front.
	RetryAt time.Time

	Attempted       bool // the broker was asked to take the message
	MaybeDuplicated bool // a queue may have taken it, though State does not say so
	Suspect         bool // it may be what closed the channel
	Apart           bool // it was caught up with a destination that is stuck
}

// Report queues a report for the next commit. The spool keeps its slices.
func (s *Spool) Report(r Report) {
	select {
	case s.reports <- r:
	case <-s.done:
	}
}

func (t *txn) apply(report Report) {
	t.window, t.stranded = report.Window, report.Stranded
	if report.Held != nil {
		t.held = holds{}
		for scope, reason := range report.Held {
			t.held[scope.lane()] = reason
		}
		t.Spool.held.Store(new(t.held))
	}
	for i := range report.Outcomes {
		t.settle(&report.Outcomes[i])
		t.trim()
	}
}

func (t *txn) settle(o *Outcome) {
	sequence := o.Ticket.sequence()
	r := t.edit(sequence)
	if r.stage != claimed {
		return // whatever the relay says, a final status never changes
	}
	t.countClaim(o.Ticket, r, -1)
	r.duplicated = r.duplicated || o.MaybeDuplicated
	if o.Attempted {
		r.attempts++
	}
	r.suspect, r.apart = r.suspect || o.Suspect, r.apart || o.Apart
	if o.Reason.Code == message.Nacked {
		r.nacks++
	}

	switch o.State {
	case message.Acked:
		t.finish(sequence, r, acked, o.Reason)
	case message.Returned:
		t.finish(sequence, r, returned, o.Reason)
	case message.Failed:
		t.finish(sequence, r, failed, o.Reason)
	case message.Pending:
		switch {
		case o.RetryAt.IsZero():
			t.putBack(r)
			t.line.note(sequence, laneOf(r.Destination))
		case r.terms != nil && r.terms.noRetryFor != 0 && t.now < r.acceptedAt+r.terms.noRetryFor:
			t.finish(sequence, r, failed, o.Reason)
		default:
			r.stage, r.at, r.reason = scheduled, millisOf(o.RetryAt), o.Reason
		}
	}
}
