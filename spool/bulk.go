package spool

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"spoolgate/internal/message"
)

// BulkAction is what is done to many dead letters.
type BulkAction string

// The bulk actions.
const (
	BulkReplay  BulkAction = "replay"
	BulkDiscard BulkAction = "discard"
)

// Bulk describes work on every dead letter that matches.
type Bulk struct {
	Action BulkAction
	Match  func(*message.Status) bool
	// Limit, unless zero, is the most that are matched.
	Limit int64
	// Check, if set, sees every match before any is changed, and can refuse them all.
	Check  func(status *message.Status, headers func() message.Table) error
	To     Reroute
	DryRun bool
}

// bulkStep is how many dead letters one commit changes. Live publishes share
// that commit, so it is kept to about the work of their own.
const bulkStep = 512

// Job is the progress of a Bulk.
type Job struct {
	Action    BulkAction
	StartedAt time.Time
	// Total is the dead letters that there were at the start, matching or not.
	Total, Scanned, Matched int64
}

type jobs struct {
	mu      sync.Mutex
	running []*Job
}

func (js *jobs) update(change func()) {
	js.mu.Lock()
	defer js.mu.Unlock()
	change()
}

// Jobs lists the bulk work under way.
func (s *Spool) Jobs() (list []Job) {
	s.jobs.update(func() {
		for _, job := range s.jobs.running {
			list = append(list, *job)
		}
	})
	return list
}

// RunBulk works through what is dead now, in order, and returns how many it
// changed. Each commit takes its messages off the dead list, so work that was
// cut short can simply be asked for again.
func (s *Spool) RunBulk(ctx context.Context, bulk Bulk) (matched int64, err error) {
	totals := s.synced.Load().totals
	job := &Job{Action: bulk.Action, StartedAt: time.Now(), Total: totals.dead}
	through := totals.lastDeadPosition
	if bulk.DryRun || bulk.Check != nil {
		through = 0 // the work must not reach past what was checked
		err = s.walkBulk(ctx, bulk, totals.lastDeadPosition, listRows, func(letters []deadLetter, _ int64) error {
			if matched += int64(len(letters)); len(letters) > 0 {
				through = letters[len(letters)-1].position
			}
			return nil
		})
		if bulk.DryRun && err == nil {
			return matched, nil
		} else if err != nil {
			return 0, err
		}
	}

	s.jobs.update(func() { s.jobs.running = append(s.jobs.running, job) })
	defer s.jobs.update(func() {
		s.jobs.running = slices.DeleteFunc(s.jobs.running, func(other *Job) bool { return other == job })
	})
	bulk.Check = nil
	err = s.walkBulk(ctx, bulk, through, bulkStep, func(letters []deadLetter, scanned int64) error {
		defer s.giveWay(ctx, time.Now())
		var changed int64
		if err := s.do(func(t *txn) { changed = t.applyBulk(bulk, letters) }); err != nil {
			return err
		}
		s.jobs.update(func() { job.Scanned, job.Matched = scanned, job.Matched+changed })
		return nil
	})
	return job.Matched, err
}

// walkBulk gives step the matches up to a position, at most size at a time.
func (s *Spool) walkBulk(ctx context.Context, bulk Bulk, through uint64, size int, step func(letters []deadLetter, scanned int64) error) error {
	var position uint64
	var scanned int64
	wanted := cmp.Or(bulk.Limit, math.MaxInt64)
	var letters []deadLetter
	for more := true; more && wanted > 0; letters = letters[:0] {
		var err, refusal error
		position, more, err = s.walkDead(position, through, func(rd *reader, letter deadLetter, status *message.Status) bool {
			if scanned++; !bulk.Match(status) {
				return true
			}
			if bulk.Check != nil {
				refusal = bulk.Check(status, func() message.Table {
					_, slot := locate(letter.sequence)
					m, _ := rd.message(slot, false) // one that cannot be read cannot be sent
					return m.Headers
				})
			}
			letters, wanted = append(letters, letter), wanted-1
			return refusal == nil && len(letters) < size && wanted > 0
		})
		if err = cmp.Or(err, refusal, ctx.Err()); err == nil {
			err = step(letters, scanned)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) applyBulk(bulk Bulk, letters []deadLetter) (changed int64) {
	for _, letter := range letters {
		if t.peek(letter.sequence).deadPosition != letter.position {
			continue // someone else has dealt with it
		}
		if r := t.edit(letter.sequence); bulk.Action == BulkReplay {
			t.replay(letter.sequence, r, bulk.To.Apply(r.Destination))
		} else {
			t.discard(r)
		}
		changed++
	}
	return changed
}
