package spool

import (
	"runtime"
	"time"
)

// group is the work of one commit.
type group struct {
	batches []*Batch
	bytes   int
	reports []Report
	orders  []*order
}

// order is a change, or a question, from outside the paths of most messages.
type order struct {
	change func(*txn)
	done   chan error
}

// do has the writer run change, and returns once that is synced.
func (s *Spool) do(change func(*txn)) error {
	o := &order{change, make(chan error, 1)}
	select {
	case s.orders <- o:
	case <-s.done:
		return s.err
	}
	select {
	case err := <-o.done:
		return err
	case <-s.done:
		return s.err
	}
}

func (g *group) addBatch(b *Batch) {
	g.batches = append(g.batches, b)
	g.bytes += len(b.records)
}

func (g *group) reset() {
	clear(g.batches)
	clear(g.reports)
	*g = group{batches: g.batches[:0], reports: g.reports[:0]}
}

const (
	// smallCrowd is how many requests at once are still a low load.
	smallCrowd = 8
	// crowdWait is about one commit's time, so no request waits twice as long.
	crowdWait = time.Millisecond
	// outcomeWait is how long outcomes that nobody awaits may wait for a batch.
	outcomeWait = 2 * time.Millisecond
	// The disk is busy after busyStreak commits with no more than busyGap between.
	busyStreak = 8
	busyGap    = 500 * time.Microsecond
)

// gather adds what is waiting, and what is about to come.
func (w *writer) gather(g *group, timer *time.Timer) {
	w.take(g)
	switch {
	case w.crowd >= smallCrowd:
		// The callers just answered are sending again. Without them the crowd
		// would split into small commits, each as costly as a large one.
		w.awaitBatches(g, w.crowd*9/10, timer, crowdWait)
	case w.crowd > 0 && len(g.orders) == 0 && w.outstanding < w.window && w.watchers.idle():
		// A commit of outcomes alone would stand in the way of the next request.
		w.awaitBatches(g, 1, timer, outcomeWait)
	}
	if w.crowd > 1 {
		runtime.Gosched() // handlers that are ready to run can still join
	}
	w.take(g)
}

func (w *writer) take(g *group) {
	for range len(w.reports) {
		g.reports = append(g.reports, <-w.reports)
	}
	for len(w.orders) > 0 && len(g.orders) < groupOrders {
		g.orders = append(g.orders, <-w.orders)
	}
	for len(w.batches) > 0 && g.bytes < groupBytes {
		g.addBatch(<-w.batches)
	}
}

func (w *writer) awaitBatches(g *group, count int, timer *time.Timer, limit time.Duration) {
	timer.Reset(limit)
	for len(g.batches) < count && g.bytes < groupBytes {
		select {
		case b := <-w.batches:
			g.addBatch(b)
		case <-timer.C:
			return
		}
	}
}
