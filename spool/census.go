package spool

import (
	"cmp"
	"math"
	"slices"
	"time"

	"spoolgate/internal/message"
)

// Group is the messages that share a caller, a destination and a reason.
type Group struct {
	Caller string
	message.Destination
	State message.State
	// Reason is that of one of them; they share its code.
	Reason message.Reason
	Count  int64
	// Since is when the first was accepted, or for dead letters, settled.
	Since time.Time
}

// Census is the largest groups of some messages.
type Census struct {
	Groups []Group
	// Estimated says that the counts are scaled up from a sample.
	Estimated bool
}

const (
	// censusBlocks is how many blocks a census reads at most. Counting groups as
	// messages come and go would tax every commit, to serve a rare question.
	censusBlocks = 512
	censusGroups = 20
)

// Census groups the pending messages, and the dead letters.
func (s *Spool) Census() (pending, dead Census, err error) {
	err = s.read(func(rd *reader) error {
		totals, err := readTotals(rd.tx)
		if err != nil {
			return err
		}
		if pending, err = rd.census(pendingIndex, totals.pending, func(r *row) bool { return r.stage.pending() }); err != nil {
			return err
		}
		dead, err = rd.census(deadIndex, totals.dead, func(r *row) bool { return r.deadPosition != 0 })
		return err
	})
	return pending, dead, err
}

// groupKey is what the members of a Group share.
type groupKey struct {
	caller string
	message.Destination
	state  message.State
	reason message.ReasonCode
}

func (rd *reader) census(index bucket, total int64, counts func(*row) bool) (Census, error) {
	numbers := blockNumbers(index.in(rd.tx))
	var groups []Group
	positions := map[groupKey]int{}
	var counted int64
	sampled := min(len(numbers), censusBlocks)
	for i := range sampled {
		b, err := rd.block(numbers[i*len(numbers)/sampled])
		if err != nil {
			return Census{}, err
		}
		for slot := range b.rows {
			r := &b.rows[slot]
			if !counts(r) {
				continue
			}
			reason, since := rd.reason(r), r.acceptedAt.time()
			if r.stage.final() {
				since = r.at.time()
			}
			k := groupKey{r.caller, r.Destination, r.stage.state(), reason.Code}
			position, ok := positions[k]
			if !ok {
				position, positions[k] = len(groups), len(groups)
				groups = append(groups, Group{k.caller, k.Destination, k.state, reason, 0, since})
			}
			g := &groups[position]
			if g.Count++; since.Before(g.Since) {
				g.Since = since
			}
			counted++
		}
	}
	return largest(groups, counted, total), nil
}

func largest(groups []Group, counted, total int64) Census {
	var top []Group
	for _, g := range groups {
		at, _ := slices.BinarySearchFunc(top, g.Count-1, func(other Group, count int64) int { return cmp.Compare(count, other.Count) })
		if at < censusGroups {
			top = slices.Insert(top[:min(len(top), censusGroups-1)], at, g)
		}
	}
	for i := range top {
		// One message in a sample may well be the only one of its kind.
		if top[i].Count > 1 {
			top[i].Count = int64(math.Round(float64(top[i].Count) * float64(total) / float64(counted)))
		}
	}
	return Census{Groups: top, Estimated: counted < total}
}
