package relay

import (
	"math"
	"math/rand/v2"
	"time"

	"spoolgate/broker"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// Retry says how nacked messages are retried. Nothing else uses up attempts.
type Retry struct {
	MaxAttempts  int
	Initial, Max time.Duration
}

// retrySchedule gives messages that are nacked together the same jitter, so
// that they are retried together, in order and in one commit.
type retrySchedule struct {
	Retry
	now    time.Time
	jitter float64
}

func (r Retry) schedule() retrySchedule {
	return retrySchedule{r, time.Now(), 0.75 + rand.Float64()/4}
}

// after returns when to retry a message that was nacked so often before.
func (s retrySchedule) after(nacks int) time.Time {
	pause := min(math.Ldexp(float64(s.Initial), nacks), float64(s.Max))
	return s.now.Add(time.Duration(pause * s.jitter))
}

// answered is the outcome of a message that the broker acked or nacked.
func answered(f *flight, result broker.Result, retry retrySchedule) spool.Outcome {
	outcome := spool.Outcome{Ticket: f.Ticket, State: result.State, Reason: result.Reason, Attempted: true}
	if result.State == message.Pending {
		// One full queue nacks a message that the others bound beside it took.
		outcome.MaybeDuplicated = true
		if f.Nacks+1 < retry.MaxAttempts {
			outcome.RetryAt = retry.after(f.Nacks)
		} else {
			outcome.State = message.Failed
		}
	}
	return outcome
}

// interrupted is the outcome of a message whose channel closed, after it was
// sent or while it was being vetted. It is blamed only if it was alone, and for
// a closed connection only if it was a suspect already.
func interrupted(f *flight, why *broker.Interruption, alone, sent bool) spool.Outcome {
	switch {
	case alone && why.Blame == broker.SomeMessage:
		return refused(f, why.Reason)
	case alone && why.Blame == broker.PerhapsAMessage && f.Suspect:
		outcome := refused(f, why.Reason)
		outcome.MaybeDuplicated = sent
		return outcome
	default:
		return spool.Outcome{Ticket: f.Ticket, State: message.Pending, Attempted: sent, MaybeDuplicated: sent, Suspect: why.Blame != broker.NotTheMessage}
	}
}

// rescued is the outcome of a message whose confirm will not be waited for.
func rescued(f *flight) spool.Outcome {
	return spool.Outcome{Ticket: f.Ticket, State: message.Pending, Attempted: true, MaybeDuplicated: true, Apart: true}
}

// unsent is the outcome of a message that the broker never had.
func unsent(f *flight) spool.Outcome { return spool.Outcome{Ticket: f.Ticket, State: message.Pending} }

func refused(f *flight, reason message.Reason) spool.Outcome {
	return spool.Outcome{Ticket: f.Ticket, State: message.Failed, Reason: reason, Attempted: true}
}

func corrupt(f *flight, err error) spool.Outcome {
	return spool.Outcome{Ticket: f.Ticket, State: message.Failed, Reason: message.Reason{Code: message.Corrupt, Text: err.Error()}}
}

func expired(f *flight) spool.Outcome {
	return spool.Outcome{Ticket: f.Ticket, State: message.Failed, Reason: message.Reason{Code: message.Expired}}
}
