package subscription

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spoolgate/broker"
)

// ErrBusy refuses a peek or a redrive while another is under way.
var ErrBusy = errors.New("another peek or redrive of this subscription's dead letters is under way")

const (
	// batchBytes bounds the bodies that are held at once, but for one.
	batchBytes = 8 << 20
	// confirmTime is how long a redrive waits for a batch, as in an alarm.
	confirmTime = 30 * time.Second
)

// browse runs visit with a connection and the dead-letter queue's depth. Closing
// the connection puts back, in their order, the messages not acknowledged.
func (s *Subscription) browse(ctx context.Context, visit func(c *broker.Connection, depth int) error) error {
	if !s.browsing.TryLock() {
		return ErrBusy
	}
	defer s.browsing.Unlock()
	c, err := s.connect(ctx, "dead letters")
	if err != nil {
		return err
	}
	defer c.Close()
	depth, err := c.Depth(ctx, s.settings.deadLetterQueue())
	if err != nil {
		return err
	}
	return visit(c, depth)
}

func (s *Subscription) takeDeadLetters(ctx context.Context, c *broker.Connection, limit int) (parcels []*Parcel, _ error) {
	for bytes := 0; len(parcels) < limit && bytes < batchBytes; {
		delivery, err := c.Get(ctx, s.settings.deadLetterQueue())
		if err != nil || delivery == nil {
			return parcels, err
		}
		parcels, bytes = append(parcels, unpack(delivery, s.settings.Queue)), bytes+len(delivery.Body)
	}
	return parcels, nil
}

// Peek returns the oldest dead letters and how many there are, and leaves them.
func (s *Subscription) Peek(ctx context.Context, limit int) (oldest []*Parcel, total int, err error) {
	err = s.browse(ctx, func(c *broker.Connection, depth int) (err error) {
		if oldest, err = s.takeDeadLetters(ctx, c, limit); err != nil {
			return err
		}
		total = max(depth, len(oldest))
		return s.putBack(ctx, c, total)
	})
	return oldest, total, err
}

// putBack waits until the queue is as deep as it was, or the next peek or
// redrive would miss what this one took.
func (s *Subscription) putBack(ctx context.Context, c *broker.Connection, depth int) error {
	// Another replica may have taken some for good.
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := c.PutBack(ctx)
	for now := 0; err == nil && now < depth && sleep(waiting, time.Millisecond); {
		now, err = c.Depth(ctx, s.settings.deadLetterQueue())
	}
	return err
}

// Redrive moves up to limit of the oldest dead letters to the back of the queue,
// with fresh attempts. It covers only those that were there at the call, so it
// ends even if each fails again. With an error, it still says how many moved.
func (s *Subscription) Redrive(ctx context.Context, limit int) (moved int, err error) {
	err = s.browse(ctx, func(source *broker.Connection, depth int) error {
		target, err := s.options.Pool.Connect(ctx, s.settings.Name+", redriving")
		if err != nil {
			return err
		}
		defer target.Close()
		for limit = min(limit, depth); moved < limit; {
			parcels, err := s.takeDeadLetters(ctx, source, min(limit-moved, maxMoves))
			if err != nil || len(parcels) == 0 {
				return err
			}
			var failure error
			for i, err := range s.requeue(ctx, target, parcels) {
				if err == nil {
					moved++
					err = source.Ack(parcels[i].delivery)
				}
				if err != nil {
					failure = fmt.Errorf("cannot move a message to queue %q: %w", s.settings.Queue, err)
				}
			}
			if failure != nil {
				return failure
			}
		}
		return nil
	})
	return moved, err
}

// requeue bypasses the exchange, whose other queues have had the messages.
func (s *Subscription) requeue(ctx context.Context, target *broker.Connection, parcels []*Parcel) []error {
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	copies := make([]broker.Copy, len(parcels))
	for i, p := range parcels {
		p.Attempts, p.Error, p.FailedAt = 0, "", time.Time{}
		copies[i] = p.copyTo(s.settings.Queue, s.settings.Queue)
	}
	errs := target.Republish(ctx, copies)
	for i, err := range errs {
		if errors.Is(err, broker.ErrNoRoom) {
			errs[i] = target.Republish(ctx, []broker.Copy{parcels[i].bareCopyTo(s.settings.Queue)})[0]
		}
	}
	return errs
}
