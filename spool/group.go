package spool

import "runtime"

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

// gather adds what is waiting. It yields so that handlers which are ready to
// run can join this commit, and stops as soon as that brings no more.
func (w *writer) gather(g *group) {
	const maxYields = 4
	for range maxYields {
		for range len(w.reports) {
			g.reports = append(g.reports, <-w.reports)
		}
		for len(w.orders) > 0 && len(g.orders) < groupOrders {
			g.orders = append(g.orders, <-w.orders)
		}
		for len(w.batches) > 0 && g.bytes < groupBytes {
			g.addBatch(<-w.batches)
		}
		runtime.Gosched()
		if len(w.batches) == 0 || g.bytes >= groupBytes {
			return
		}
	}
}
