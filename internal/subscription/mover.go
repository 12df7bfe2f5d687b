package subscription

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"spoolgate/broker"
)

const (
	// maxMoves is how many copies share one wait for confirms.
	maxMoves = 256
	// slowAfter is when that wait is worth an operator's attention.
	slowAfter = 3 * time.Second
)

// mover republishes on a connection of its own, which it opens when first
// needed. An alarm blocks a connection that publishes, and on the consumer's it
// would block the acknowledgements that could clear the alarm.
type mover struct {
	connect func(context.Context) (*broker.Connection, error)
	logger  *slog.Logger
	moves   chan move

	failure   atomic.Pointer[string]    // of the last batch
	busySince atomic.Pointer[time.Time] // nil between batches

	connection *broker.Connection
}

type move struct {
	copy   broker.Copy
	result chan error
}

// move returns nil once the broker has the copy.
func (m *mover) move(ctx context.Context, c broker.Copy) error {
	result := make(chan error, 1)
	select {
	case m.moves <- move{c, result}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// trouble says why failed messages are not moving, or is empty.
func (m *mover) trouble() string {
	if since := m.busySince.Load(); since != nil && time.Since(*since) > slowAfter {
		return "cannot move failed messages: the broker does not confirm them, as in a memory or disk alarm"
	}
	return *cmp.Or(m.failure.Load(), new(""))
}

func (m *mover) run(ctx context.Context) {
	defer m.hangUp()
	for {
		select {
		case first := <-m.moves:
			m.serve(ctx, m.gather(first))
		case <-ctx.Done():
			return
		}
	}
}

func (m *mover) gather(first move) []move {
	const maxBytes = 8 << 20 // which the socket buffers whole
	batch, size := []move{first}, len(first.copy.Of.Body)
	for len(batch) < maxMoves && size < maxBytes {
		select {
		case next := <-m.moves:
			batch, size = append(batch, next), size+len(next.copy.Of.Body)
		default:
			return batch
		}
	}
	return batch
}

func (m *mover) serve(ctx context.Context, batch []move) {
	m.busySince.Store(new(time.Now()))
	defer m.busySince.Store(nil)
	copies := make([]broker.Copy, len(batch))
	for i := range batch {
		copies[i] = batch[i].copy
	}
	var failure *string
	for i, err := range m.republish(ctx, copies) {
		if batch[i].result <- err; err != nil && !errors.Is(err, broker.ErrNoRoom) {
			failure = new(fmt.Sprintf("cannot put a message in queue %q: %v", copies[i].Queue, err))
		}
	}
	if last := m.failure.Swap(failure); failure != nil && last == nil && ctx.Err() == nil {
		m.logger.Error("republishing failed", "error", *failure, "hint", "The message stays in its queue, unacknowledged, until this works.")
	}
}

func (m *mover) republish(ctx context.Context, copies []broker.Copy) []error {
	if m.connection != nil && !m.connection.CanRepublish() {
		m.hangUp()
	}
	if m.connection == nil {
		var err error
		if m.connection, err = m.connect(ctx); err != nil {
			return slices.Repeat([]error{err}, len(copies))
		}
	}
	errs := m.connection.Republish(ctx, copies)
	if slices.Contains(errs, broker.ErrReturned) {
		m.hangUp() // connecting declares the queues again
	}
	return errs
}

func (m *mover) hangUp() {
	if m.connection != nil {
		m.connection.Close()
		m.connection = nil
	}
}
