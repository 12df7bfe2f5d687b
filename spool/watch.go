package spool

import (
	"slices"
	"sync"

	"spoolgate/internal/message"
)

// watchers lets requests wait for messages to settle without polling. The
// writer tells it what each commit settled.
type watchers struct {
	mu         sync.Mutex
	bySequence map[uint64][]*watcher
}

type watcher struct {
	sequences []uint64
	remaining int
	settled   chan struct{}
}

func (ws *watchers) watch(sequences []uint64) *watcher {
	w := &watcher{sequences: sequences, remaining: len(sequences), settled: make(chan struct{})}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.bySequence == nil {
		ws.bySequence = map[uint64][]*watcher{}
	}
	for _, sequence := range sequences {
		ws.bySequence[sequence] = append(ws.bySequence[sequence], w)
	}
	return w
}

func (ws *watchers) notify(settled []uint64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for i := 0; i < len(settled) && len(ws.bySequence) > 0; i++ {
		for _, w := range ws.bySequence[settled[i]] {
			w.countDown()
		}
		delete(ws.bySequence, settled[i])
	}
}

// skipSettled stops w waiting for the messages that are not pending.
func (ws *watchers) skipSettled(w *watcher, lookups []Lookup) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for i := range lookups {
		if lookups[i].State != message.Pending && ws.remove(w, w.sequences[i]) {
			w.countDown()
		}
	}
}

func (ws *watchers) forget(w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for i := 0; i < len(w.sequences) && w.remaining > 0; i++ {
		ws.remove(w, w.sequences[i])
	}
}

func (ws *watchers) remove(w *watcher, sequence uint64) (found bool) {
	list := ws.bySequence[sequence]
	i := slices.Index(list, w)
	switch {
	case i < 0:
		return false
	case len(list) == 1:
		delete(ws.bySequence, sequence)
	default:
		ws.bySequence[sequence] = slices.Delete(list, i, i+1)
	}
	return true
}

func (w *watcher) countDown() {
	if w.remaining--; w.remaining == 0 {
		close(w.settled)
	}
}

func (ws *watchers) idle() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.bySequence) == 0
}
