package subscription

import (
	"cmp"
	"time"

	"spoolgate/internal/human"
)

// State is whether a subscription takes messages.
type State string

// The states of a subscription.
const (
	Starting State = "starting"
	Running  State = "running"
	Paused   State = "paused" // the endpoint cannot be reached
	Down     State = "down"   // the broker or the queue cannot
)

type condition struct {
	state State
	since time.Time
	err   string
}

// Status describes a subscription on this replica.
type Status struct {
	Name, Queue, DeadLetterQueue string
	// Endpoint is only the URL's scheme and host.
	Endpoint string
	State    State
	Since    time.Time
	// Error is why it is not running, or why failed messages cannot be moved.
	Error    string
	InFlight int
	// Ready and DeadLetters are the queues' depths, or nil if not known.
	Ready, DeadLetters *int
	// These count from the gateway's start.
	Handled, Retried, DeadLettered, Duplicates int64
}

// Status describes the subscription.
func (s *Subscription) Status() Status {
	c, counts := s.condition.Load(), &s.meters.counts
	return Status{
		Name: s.settings.Name, Queue: s.settings.Queue, DeadLetterQueue: s.settings.deadLetterQueue(),
		Endpoint: s.endpoint.origin(), State: c.state, Since: c.since, Error: cmp.Or(c.err, s.mover.trouble()),
		InFlight: len(s.slots), Ready: s.ready.Load(), DeadLetters: s.dead.Load(),
		Handled: counts[handled].Load(), Retried: counts[retried].Load(),
		DeadLettered: counts[deadLettered].Load(), Duplicates: counts[duplicate].Load(),
	}
}

// report notes why the subscription has stopped, or with nil that it runs.
func (s *Subscription) report(err error) {
	old := s.condition.Load()
	next := condition{state: Running, since: old.since}
	if err != nil {
		if next.state, next.err = Down, err.Error(); isUnreachable(err) {
			next.state = Paused
		}
	}
	if next.state != old.state {
		next.since = time.Now()
	}
	s.condition.Store(&next)
	switch {
	case next.state == old.state && human.SameTrouble(next.err, old.err):
	case err == nil:
		s.logger.Info("subscription running")
	default:
		s.logger.Warn("subscription interrupted", "state", next.state, "error", next.err)
	}
}
