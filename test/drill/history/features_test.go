package history

import (
	"strconv"
	"testing"
	"time"
)

var (
	cancelled        = Status{State: Failed, Reason: "cancelled"}
	cancelledInDoubt = Status{State: Failed, Reason: "cancelled", MaybeDuplicated: true}
	expired          = Status{State: Failed, Reason: "expired"}
)

// acceptAll accepts each message in a request of its own.
func (s *script) acceptAll(messages ...Message) (last Request) {
	for _, m := range messages {
		m.Body, m.Queue = body, "q"
		last = s.Begin(1, func(Serial) Message { return m })
		s.Accept(last, []string{strconv.Itoa(int(last.First))})
	}
	return last
}

// end reads one status for each message, in the order sent.
func (s *script) end(statuses ...Status) {
	for serial, status := range statuses {
		s.see(Serial(serial), status)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	resent := func(id string) func(*script) {
		return func(s *script) { s.Accept(s.acceptAll(Message{}), []string{id}); s.deliver(0); s.end(acked) }
	}
	checkAll(t, map[string]checkCase{
		"answered twice with one ID": {play: resent("0")},
		"answered with two IDs":      {play: resent("other"), want: []Breach{KeySplit}},
		"a repeat is not more traffic": {
			play: resent("0"), demands: Demands{MinAccepted: 2}, want: []Breach{TooLittleTraffic},
		},
		"stored by the lost request and again by the resent one": {
			play: func(s *script) {
				s.acceptAll(Message{})
				s.Deliver(0, Delivery{ID: "unanswered", Queue: "q", Body: body})
				s.deliver(0)
				s.end(acked)
			},
			want: []Breach{Altered, Unflagged},
		},
	})
}

func TestOrderingKeys(t *testing.T) {
	a, b := Message{Order: "a", MayDieOf: []string{"cancelled"}}, Message{Order: "b"}
	// play sends two messages of one key, and then one of another.
	play := func(first Status, arrivals ...Serial) func(*script) {
		return func(s *script) { s.acceptAll(a, a, b); s.deliver(arrivals...); s.end(first, acked, acked) }
	}
	checkAll(t, map[string]checkCase{
		"in order":                           {play: play(acked, 0, 1, 2)},
		"another key overtakes":              {play: play(acked, 2, 0, 1)},
		"a dead letter releases the next":    {play: play(cancelled, 1, 2)},
		"late flagged copy":                  {play: play(flagged, 0, 1, 0, 2)},
		"late copy of a flagged dead letter": {play: play(cancelledInDoubt, 1, 0, 2)},
		"swapped":                            {play: play(acked, 1, 0, 2), want: []Breach{OutOfOrder}},
		"swapped, though flagged":            {play: play(flagged, 1, 0, 2), want: []Breach{OutOfOrder}},
		"late unflagged copy":                {play: play(acked, 0, 1, 0, 2), want: []Breach{OutOfOrder, Unflagged}},
	})
}

func TestDelays(t *testing.T) {
	due := time.Unix(100, 0)
	// play has a plain message shown as acked before a delayed one is due, and that one only after.
	play := func(witness Status, arrivals ...Serial) func(*script) {
		return func(s *script) {
			s.acceptAll(Message{}, Message{NotBefore: due})
			s.deliver(arrivals...)
			s.see(0, witness)
			s.clock = due.Unix()
			s.see(1, acked)
		}
	}
	checkAll(t, map[string]checkCase{
		"behind what was acked too soon":   {play: play(acked, 0, 1)},
		"ahead of only a later copy of it": {play: play(flagged, 0, 1, 0)},
		"ahead of what was acked too soon": {play: play(acked, 1, 0), want: []Breach{Early}},
		"itself acked too soon": {
			play: func(s *script) { s.acceptAll(Message{NotBefore: due}); s.deliver(0); s.end(acked) },
			want: []Breach{Early},
		},
		"acked while its key was held": {
			play: func(s *script) { s.Hold(s.acceptAll(Message{}), due); s.deliver(0); s.end(acked) },
			want: []Breach{Early},
		},
	})
}

func TestWithdrawals(t *testing.T) {
	mortal := Message{MayDieOf: []string{"cancelled", "expired"}}
	play := func(m Message, last Status, arrivals ...Serial) func(*script) {
		return func(s *script) { s.acceptAll(m); s.deliver(arrivals...); s.end(last) }
	}
	checkAll(t, map[string]checkCase{
		"cancelled":                      {play: play(mortal, cancelled)},
		"expired":                        {play: play(mortal, expired)},
		"cancelled after a lost confirm": {play: play(mortal, cancelledInDoubt, 0)},
		"expired in the queue":           {play: play(Message{Perishable: true}, acked)},
		"cancelled, but arrived":         {play: play(mortal, cancelled, 0), want: []Breach{Unflagged}},
		"expired, but arrived":           {play: play(mortal, expired, 0), want: []Breach{Unflagged}},
		"expired too soon": {
			play: play(Message{MayDieOf: mortal.MayDieOf, LivesUntil: time.Unix(100, 0)}, expired),
			want: []Breach{ExpiredEarly},
		},
	})
}
