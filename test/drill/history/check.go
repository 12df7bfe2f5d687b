package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Demands is what a run must show besides the promises that always hold.
type Demands struct {
	// MinAccepted keeps a run with too little traffic from passing.
	MinAccepted int
	// ExactlyOnce is for faults that give no cause for a duplicate. It spares
	// messages that may die, whose neighbours' failures can cost them a confirm.
	ExactlyOnce bool
}

// Finding is one kind of breach: how often it occurred, and the first few cases.
type Finding struct {
	Count    int
	Examples []string
}

const maxExamples = 3

// Verdict is the result of a check.
type Verdict struct {
	Accepted   int            // messages whose request succeeded
	Duplicates int            // copies beyond the first
	Flagged    int            // messages whose status says maybe_duplicated
	Repeats    int            // messages answered again under their idempotency keys
	Ordered    int            // delivered messages with an ordering key
	Delayed    int            // delivered messages that had to wait
	DeadOf     map[string]int // dead letters, by reason
	Findings   map[Breach]Finding
}

// Check judges the finished history. Before calling it, record all that the
// queues hold and then the present status of every message that has an ID.
func (h *History) Check(demands Demands) Verdict {
	h.mu.Lock()
	defer h.mu.Unlock()
	verdict := Verdict{Accepted: h.accepted, Repeats: h.repeats, DeadOf: map[string]int{}, Findings: map[Breach]Finding{}}
	rules := h.rules(demands)
	for _, record := range h.records {
		verdict.count(record)
		for breach, broken := range rules {
			if broken(record) {
				verdict.note(breach, record)
			}
		}
	}
	for _, stray := range h.strays {
		verdict.note(Stray, stray)
	}
	if h.accepted < demands.MinAccepted {
		verdict.Findings[TooLittleTraffic] = Finding{
			Count:    1,
			Examples: []string{fmt.Sprintf("%d accepted, want %d", h.accepted, demands.MinAccepted)},
		}
	}
	return verdict
}

func (v *Verdict) count(r *Record) {
	last := r.Last()
	v.Duplicates += max(0, len(r.Deliveries)-1)
	if last.MaybeDuplicated {
		v.Flagged++
	}
	if last.State.Dead() {
		v.DeadOf[last.Reason]++
	}
	if r.Order != "" && r.delivered() {
		v.Ordered++
	}
	if !r.NotBefore.IsZero() && r.delivered() {
		v.Delayed++
	}
}

func (v *Verdict) note(breach Breach, evidence fmt.Stringer) {
	finding := v.Findings[breach]
	finding.Count++
	if len(finding.Examples) < maxExamples {
		finding.Examples = append(finding.Examples, evidence.String())
	}
	v.Findings[breach] = finding
}

// Err describes every finding, or is nil if there is none.
func (v *Verdict) Err() error {
	if len(v.Findings) == 0 {
		return nil
	}
	var text strings.Builder
	for _, breach := range slices.Sorted(maps.Keys(v.Findings)) {
		finding := v.Findings[breach]
		fmt.Fprintf(&text, "\n%d × %s\n\t%s", finding.Count, breach, strings.Join(finding.Examples, "\n\t"))
	}
	return fmt.Errorf("the history fails its check:%s", text.String())
}

func (r *Record) String() string {
	statuses := make([]Status, len(r.Sightings))
	for i, sighting := range r.Sightings {
		statuses[i] = sighting.Status
	}
	return fmt.Sprintf("message %d (%s, ID %q, request of %d, for queue %q): statuses %+v, deliveries %v",
		r.Serial, r.Answer, r.ID, r.Request.Count, r.Queue, slices.Compact(statuses), r.Deliveries)
}

func (d Delivery) String() string {
	return fmt.Sprintf("%s in %s (%d bytes)", d.ID, d.Queue, d.Body.Size)
}

func (a Answer) String() string {
	return [...]string{InDoubt: "in doubt", Accepted: "accepted", Refused: "refused"}[a]
}
