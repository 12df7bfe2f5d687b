package history

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	body = DigestOf([]byte("body"))

	pending  = Status{State: Pending}
	acked    = Status{State: Acked}
	flagged  = Status{State: Acked, MaybeDuplicated: true}
	unknown  = Status{State: Unknown}
	returned = Status{State: Returned, Reason: "no_route"}
)

// script writes a history whose message n has the ID "n" and belongs in queue "q".
type script struct {
	History
	clock int64
}

func (s *script) send(count int, mayDieOf ...string) Request {
	return s.Begin(count, func(Serial) Message { return Message{Body: body, Queue: "q", MayDieOf: mayDieOf} })
}

func (s *script) accept(mayDieOf ...string) {
	request := s.send(1, mayDieOf...)
	s.Accept(request, []string{strconv.Itoa(int(request.First))})
}

func (s *script) deliver(serials ...Serial) {
	for _, serial := range serials {
		s.Deliver(serial, Delivery{ID: strconv.Itoa(int(serial)), Queue: "q", Body: body})
	}
}

// see records reads that follow one another.
func (s *script) see(serial Serial, statuses ...Status) {
	for _, status := range statuses {
		s.clock += 2
		s.See(serial, Sighting{Status: status, Asked: time.Unix(s.clock, 0), Answered: time.Unix(s.clock+1, 0)})
	}
}

type checkCase struct {
	play    func(*script)
	demands Demands
	want    []Breach
}

func checkAll(t *testing.T, tests map[string]checkCase) {
	t.Helper()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var s script
			test.play(&s)
			verdict := s.Check(test.demands)
			got, want := slices.Sorted(maps.Keys(verdict.Findings)), slices.Sorted(slices.Values(test.want))
			if !slices.Equal(got, want) {
				t.Errorf("found %q, want %q", got, want)
			}
			if err := verdict.Err(); (err != nil) != (len(want) > 0) {
				t.Errorf("Err() = %v with findings %q", err, got)
			}
		})
	}
}

func TestCheck(t *testing.T) {
	checkAll(t, map[string]checkCase{
		"delivered once": {
			play:    func(s *script) { s.accept(); s.deliver(0); s.see(0, pending, acked, acked) },
			demands: Demands{MinAccepted: 1, ExactlyOnce: true},
		},
		"flagged duplicate": {
			play: func(s *script) { s.accept(); s.deliver(0, 0); s.see(0, flagged) },
		},
		"expected dead letter": {
			play: func(s *script) { s.accept("no_route"); s.see(0, returned) },
		},
		"batches in doubt, one stored and one not": {
			play: func(s *script) { s.send(2); s.send(2); s.deliver(0, 1); s.see(0, acked); s.see(1, acked) },
		},
		"slow read that began before the final status": {
			play: func(s *script) {
				s.accept()
				s.deliver(0)
				s.see(0, acked)
				s.See(0, Sighting{Status: pending, Asked: time.Unix(0, 0), Answered: time.Unix(9, 0)})
				s.see(0, acked)
			},
		},
		"gone from the spool": {
			play: func(s *script) { s.accept(); s.see(0, unknown) },
			want: []Breach{Lost, Forgotten},
		},
		"delivered, status never read": {
			play: func(s *script) { s.accept(); s.deliver(0) },
			want: []Breach{Forgotten},
		},
		"acked but absent": {
			play: func(s *script) { s.accept(); s.see(0, acked) },
			want: []Breach{Lost, FalseAck},
		},
		"stuck": {
			play: func(s *script) { s.accept(); s.see(0, pending) },
			want: []Breach{Unsettled},
		},
		"final status taken back for a while": {
			play: func(s *script) { s.accept(); s.deliver(0); s.see(0, acked, pending, acked) },
			want: []Breach{StatusChanged},
		},
		"flag added to a final status": {
			play: func(s *script) { s.accept(); s.deliver(0); s.see(0, acked, flagged) },
			want: []Breach{StatusChanged},
		},
		"dead for another reason": {
			play: func(s *script) { s.accept("nacked"); s.see(0, returned) },
			want: []Breach{NeedlessDeadLetter},
		},
		"refused but delivered": {
			play: func(s *script) { s.Refuse(s.send(1)); s.deliver(0); s.see(0, acked) },
			want: []Breach{RefusedButArrived},
		},
		"half a batch": {
			play: func(s *script) { s.send(2); s.deliver(1); s.see(1, acked) },
			want: []Breach{TornBatch},
		},
		"another body": {
			play: func(s *script) {
				s.accept()
				s.Deliver(0, Delivery{ID: "0", Queue: "q", Body: DigestOf([]byte("bodY"))})
				s.see(0, acked)
			},
			want: []Breach{Altered},
		},
		"duplicate under another ID": {
			play: func(s *script) {
				s.accept()
				s.deliver(0)
				s.Deliver(0, Delivery{ID: "other", Queue: "q", Body: body})
				s.see(0, flagged)
			},
			want: []Breach{Altered},
		},
		"unflagged duplicate": {
			play: func(s *script) { s.accept(); s.deliver(0, 0); s.see(0, acked) },
			want: []Breach{Unflagged},
		},
		"unflagged copy of a dead letter": {
			play: func(s *script) { s.accept("no_route"); s.deliver(0); s.see(0, returned) },
			want: []Breach{Unflagged},
		},
		"duplicate where none is due": {
			play:    func(s *script) { s.accept(); s.deliver(0, 0); s.see(0, flagged) },
			demands: Demands{ExactlyOnce: true},
			want:    []Breach{Duplicated},
		},
		"one ID for two messages": {
			play: func(s *script) {
				s.Accept(s.send(2, "no_route"), []string{"same", "same"})
				s.see(0, returned)
				s.see(1, returned)
			},
			want: []Breach{ReusedID},
		},
		"never sent": {
			play: func(s *script) { s.deliver(-1, 7) },
			want: []Breach{Stray},
		},
		"nothing accepted": {
			play:    func(s *script) { s.send(5) },
			demands: Demands{MinAccepted: 1},
			want:    []Breach{TooLittleTraffic},
		},
	})
}

func TestVerdictCountsAllAndQuotesAFew(t *testing.T) {
	var s script
	for serial := range Serial(10) {
		s.accept()
		s.see(serial, flagged)
	}
	s.deliver(0, 0, 0)

	verdict := s.Check(Demands{})
	if verdict.Accepted != 10 || verdict.Duplicates != 2 || verdict.Flagged != 10 {
		t.Errorf("verdict is %+v, want 10 accepted, 2 duplicates and 10 flagged", verdict)
	}
	if lost := verdict.Findings[Lost]; lost.Count != 9 || len(lost.Examples) != maxExamples {
		t.Errorf("lost is %+v, want 9 cases and %d examples", lost, maxExamples)
	}
	if text := verdict.Err().Error(); !strings.Contains(text, "9 × "+string(Lost)) {
		t.Errorf("the error does not count the losses: %s", text)
	}
}
