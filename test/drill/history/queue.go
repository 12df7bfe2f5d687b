package history

import (
	"slices"
	"time"
)

// A queueRule returns the culprits among a queue's copies, given in its order.
type queueRule func(arrivals []*Record) []*Record

func (h *History) inQueues(find queueRule) rule {
	culprits := map[*Record]bool{}
	for _, arrivals := range h.arrivals {
		for _, r := range find(arrivals) {
			culprits[r] = true
		}
	}
	return func(r *Record) bool { return culprits[r] }
}

// overtaken finds copies that are behind a later message of their key. Only a
// flagged message may have one, and only from an attempt that was given up: so
// not its first copy, unless it ended as a dead letter.
func overtaken(arrivals []*Record) (culprits []*Record) {
	latest, arrived := map[string]Serial{}, map[*Record]bool{}
	for _, r := range arrivals {
		if r.Order == "" {
			continue
		}
		last := r.Last()
		excused := last.MaybeDuplicated && (arrived[r] || last.State.Dead())
		if r.Serial < latest[r.Order] && !excused {
			culprits = append(culprits, r)
		}
		latest[r.Order], arrived[r] = max(latest[r.Order], r.Serial), true
	}
	return culprits
}

// early needs no clock in the broker, and does not trust the gateway's. A message
// that was shown as acked was in the queue by then, and so was all ahead of it.
func early(arrivals []*Record) (culprits []*Record) {
	firstCopy := map[*Record]int{}
	for i, r := range slices.Backward(arrivals) {
		firstCopy[r] = i
	}
	arrivedBy := time.Now()
	for i, r := range slices.Backward(arrivals) {
		// The copy that was acked may be any, or one that has perished.
		if firstCopy[r] == i && !r.Perishable {
			for _, s := range r.Sightings {
				if s.State == Acked && s.Answered.Before(arrivedBy) {
					arrivedBy = s.Answered
				}
			}
		}
		if arrivedBy.Before(r.NotBefore) {
			culprits = append(culprits, r)
		}
	}
	return culprits
}
