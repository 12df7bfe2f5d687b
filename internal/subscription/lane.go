package subscription

import "sync"

// lane names messages that must be handled one at a time: those with one
// ordering key, or else the copies of one message. The zero lane is no lane.
type lane struct {
	orderingKey string
	copiesOf    fingerprint
}

// lanes outlast a connection, so a redelivery waits for the request that its
// first delivery is still making.
type lanes struct {
	mu   sync.Mutex
	last map[lane]chan struct{}
}

// turn is a message's place in its lane.
type turn struct {
	lane lane
	// after is closed when the message ahead is done, and nil if there is none.
	after, done chan struct{}
}

func (ls *lanes) join(l lane) turn {
	if l == (lane{}) {
		return turn{}
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	t := turn{lane: l, after: ls.last[l], done: make(chan struct{})}
	ls.last[l] = t.done
	return t
}

func (ls *lanes) leave(t turn) {
	if t.done == nil {
		return
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	close(t.done)
	if ls.last[t.lane] == t.done {
		delete(ls.last, t.lane)
	}
}
