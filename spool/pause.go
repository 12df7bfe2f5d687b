package spool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// Pause is an operator's hold on publishing.
type Pause struct {
	// Everything is set in place of a Scope.
	Everything bool
	Scope
	Since time.Time
}

const maxPauses = 1000

// ErrTooManyPauses refuses one more pause.
var ErrTooManyPauses = fmt.Errorf("at most %d destinations can be paused; pause their exchange instead", maxPauses)

// covers reports whether everything that other pauses is within p.
func (p Pause) covers(other Pause) bool {
	return p.Everything || (!other.Everything && (p.Scope == other.Scope || (p.WholeExchange && p.Exchange == other.Exchange)))
}

// pauses is never changed, only replaced, so snapshots can share it.
type pauses struct {
	list       []Pause
	lanes      laneSet
	everything bool
}

func newPauses(list []Pause) pauses {
	ps := pauses{list: list, lanes: laneSet{}}
	for _, p := range list {
		if p.Everything {
			ps.everything = true
		} else {
			ps.lanes[p.lane()] = true
		}
	}
	return ps
}

func (ps pauses) stop(d message.Destination) bool {
	if len(ps.lanes) == 0 {
		return ps.everything
	}
	own := laneOf(d)
	return ps.everything || ps.lanes[own] || ps.lanes[own.wholeExchange()]
}

func (ps pauses) encode() (buf []byte) {
	for _, p := range ps.list {
		buf = appendBool(appendBool(buf, p.Everything), p.WholeExchange)
		buf = appendInt(appendString(appendString(buf, p.Exchange), p.RoutingKey), int64(millisOf(p.Since)))
	}
	return seal(buf, 0)
}

func readPauses(tx *bolt.Tx) (pauses, error) {
	var list []Pause
	err := readMeta(tx, pausesKey, func(d *decoder) {
		for len(d.data) > 0 {
			var p Pause
			p.Everything, p.WholeExchange = d.bool(), d.bool()
			p.Exchange, p.RoutingKey, p.Since = d.string(), d.string(), millis(d.int()).time()
			list = append(list, p)
		}
	})
	return newPauses(list), err
}

func (t *txn) setPauses(list []Pause) {
	t.pauses = newPauses(list)
	t.put(metaBucket, pausesKey, t.pauses.encode())
}

// Pause stops messages being handed to the relay, until Resume. Those that it
// has already go out.
func (s *Spool) Pause(p Pause) error {
	var refusal error
	err := s.do(func(t *txn) {
		switch {
		case slices.ContainsFunc(t.pauses.list, func(q Pause) bool { return p.covers(q) && q.covers(p) }):
		case len(t.pauses.list) >= maxPauses && !p.Everything:
			refusal = ErrTooManyPauses
		default:
			p.Since = t.now.time()
			t.setPauses(append(slices.Clip(t.pauses.list), p))
		}
	})
	return cmp.Or(err, refusal)
}

// Resume ends every pause within p.
func (s *Spool) Resume(p Pause) error {
	return s.do(func(t *txn) { t.setPauses(slices.DeleteFunc(slices.Clone(t.pauses.list), p.covers)) })
}

// SetDraining stops or restarts intake, until the spool is next opened.
func (s *Spool) SetDraining(draining bool) error {
	return s.do(func(t *txn) { t.draining, t.wrote = draining, true })
}
