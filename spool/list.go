package spool

import (
	"context"
	"slices"

	"spoolgate/internal/message"
)

// Query asks for one page of a list.
type Query struct {
	// After is the Next of the page before, or zero.
	After uint64
	Limit int
	Match func(*message.Status) bool
}

// Page is part of a list. It may be short or empty and still have More, since
// each call reads only so far.
type Page struct {
	Statuses []message.Status
	Next     uint64
	More     bool
}

const (
	// listRows and listBlocks bound what one call reads.
	listRows   = 1 << 15
	listBlocks = 1 << 11
)

// ListPending lists pending messages in the order accepted.
func (s *Spool) ListPending(q Query) (Page, error) {
	page := Page{Next: q.After}
	err := s.read(func(rd *reader) error {
		first, _ := locate(q.After)
		cursor := pendingIndex.in(rd.tx).Cursor()
		budget := listRows
		for k, _ := cursor.Seek(key(first)); k != nil; k, _ = cursor.Next() {
			b, err := rd.block(lastPart(k))
			if err != nil {
				return err
			}
			for slot := range b.rows {
				sequence, r := b.sequence(slot), &b.rows[slot]
				if budget--; sequence <= q.After || !r.stage.pending() {
					continue
				}
				if page.More = len(page.Statuses) == q.Limit || (budget < 0 && page.Next != q.After); page.More {
					return nil
				}
				page.Next = sequence
				if status := rd.status(sequence, r); q.Match(&status) {
					page.Statuses = append(page.Statuses, status)
				}
			}
		}
		return nil
	})
	return page, err
}

// ListDead lists dead letters in the order settled. It waits for one that
// matches until ctx is done, but always reads once.
func (s *Spool) ListDead(ctx context.Context, q Query) (Page, error) {
	page := Page{Next: q.After}
	// A cursor from before a restore would hide what has failed since.
	if q.After > s.synced.Load().totals.lastDeadPosition {
		page.Next = 0
	}
	for {
		moreDead := s.synced.Load().moreDead
		var err error
		page.Next, page.More, err = s.walkDead(page.Next, ^uint64(0), func(_ *reader, _ deadLetter, status *message.Status) bool {
			if q.Match(status) {
				page.Statuses = append(page.Statuses, *status)
			}
			return len(page.Statuses) < q.Limit
		})
		if err != nil || len(page.Statuses) > 0 || ctx.Err() != nil {
			return page, err
		}
		if !page.More {
			select {
			case <-moreDead:
			case <-ctx.Done():
				return page, nil
			case <-s.done:
				return page, s.err
			}
		}
	}
}

// deadLetter names one death of a message, which a replay can be followed by
// another of.
type deadLetter struct{ position, sequence uint64 }

// deadVisitor is called with the letter's block as the reader's last.
type deadVisitor func(*reader, deadLetter, *message.Status) bool

// walkDead visits a bounded number of the dead letters after one position and
// up to another, while visit returns true. It returns the last position passed.
func (s *Spool) walkDead(after, through uint64, visit deadVisitor) (last uint64, more bool, err error) {
	last = after
	err = s.read(func(rd *reader) error {
		cursor := deadBucket.in(rd.tx).Cursor()
		walk := deadWalk{reader: rd, kept: map[uint64][]row{}}
		wanted := true
		var status message.Status
		for k, v := cursor.Seek(key(after + 1)); k != nil && lastPart(k) <= through; k, v = cursor.Next() {
			if more = !wanted || walk.visited == listRows || walk.decoded == listBlocks; more {
				break
			}
			letter := deadLetter{lastPart(k), lastPart(v)}
			r, err := walk.visit(letter)
			if err != nil {
				return err
			}
			last, status = letter.position, rd.status(letter.sequence, r)
			wanted = visit(rd, letter, &status)
		}
		return nil
	})
	return last, more, err
}

// deadWalk reads rows in the order of their deaths. Where ttls or delays differ,
// that goes to and fro between blocks, so it keeps those that it will return to.
type deadWalk struct {
	*reader
	kept             map[uint64][]row // by block number
	visited, decoded int
}

// keptBlocks bounds a walk's memory, at about 40 KiB a block.
const keptBlocks = 256

func (w *deadWalk) visit(letter deadLetter) (*row, error) {
	w.visited++
	if number, _ := locate(letter.sequence); number != w.last.number {
		rows, isKept := w.kept[number]
		delete(w.kept, number)
		if len(w.kept) < keptBlocks && anyDiesSoon(w.last.rows, letter.position) {
			w.kept[w.last.number], w.last.rows = w.last.rows, nil
		}
		if isKept {
			w.last.number, w.last.rows = number, rows
		} else {
			w.decoded++
			w.last.rows = slices.Grow(w.last.rows[:0], blockRows)
		}
	}
	return w.row(letter.sequence, true)
}

// anyDiesSoon reports whether a walk that is at a position may reach one of rows.
func anyDiesSoon(rows []row, position uint64) bool {
	for i := range rows {
		if at := rows[i].deadPosition; at > position && at < position+listRows {
			return true
		}
	}
	return false
}
