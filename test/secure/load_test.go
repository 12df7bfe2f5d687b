package secure

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"spoolgate/test/rig"
)

// load publishes without a break, and fails the test if a request fails.
type load struct {
	t     *testing.T
	queue string

	// Each request holds using, so that use can wait for those under way.
	using  sync.RWMutex
	client client

	mu       sync.Mutex
	accepted []string

	stopping atomic.Bool
	workers  sync.WaitGroup
}

func startLoad(t *testing.T, c client) *load {
	t.Helper()
	l := &load{t: t, queue: newQueue(t), client: c}
	t.Cleanup(l.stop)
	for range 2 {
		l.workers.Go(func() {
			for !l.stopping.Load() {
				if err := l.publish(); err != nil && t.Context().Err() == nil {
					t.Errorf("a request was dropped: %v", err)
					l.stopping.Store(true)
				}
			}
		})
	}
	l.progress()
	return l
}

// envelope has an ordering key, so that a replica forwards it to the key's owner.
func (l *load) envelope() string {
	return fmt.Sprintf(`{"routing_key":%q,"body":"","ordering_key":"k"}`, l.queue)
}

func (l *load) publish() error {
	l.using.RLock()
	defer l.using.RUnlock()
	resp, err := l.client.try(l.t, "POST "+single+"?wait=50ms", l.envelope())
	if err != nil {
		return err
	}
	status, err := resp.Status()
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.accepted = append(l.accepted, status.ID)
	}
	return err
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.accepted)
}

// progress waits until some more requests have succeeded.
func (l *load) progress() {
	l.t.Helper()
	want := l.count() + 6
	rig.Eventually(l.t, patience, func() error {
		if got := l.count(); got < want && !l.stopping.Load() {
			return fmt.Errorf("%d requests have succeeded, want %d", got, want)
		}
		return nil
	})
}

// use returns once no request uses the former client.
func (l *load) use(c client) {
	l.t.Helper()
	l.progress()
	l.using.Lock()
	l.client = c
	l.using.Unlock()
	l.progress()
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.workers.Wait()
}

// finish checks that each accepted message is acked and in the queue.
func (l *load) finish() {
	l.t.Helper()
	l.progress()
	l.stop()
	// With one ordering key, the last to be accepted is the last to go out.
	equal(l.t, "the last status", l.client.settle(l.t, l.envelope()).Status, rig.Acked)
	arrived := arrivals(l.t, l.queue)
	if lost := slices.DeleteFunc(l.accepted, func(id string) bool { return slices.Contains(arrived, id) }); len(lost) > 0 {
		l.t.Errorf("%d accepted messages did not arrive, such as %s", len(lost), lost[0])
	}
}
