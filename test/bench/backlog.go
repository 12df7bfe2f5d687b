package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"spoolgate/test/rig"
)

// A backlog is a spool of many messages, which outlives the trial that made it.
type backlog struct {
	spoolDir string
	count    int
	someIDs  map[int]string // by the message's number; from all over the spool, and in no order
}

// storeBatch is the number of messages in each request of store.
const storeBatch = 1000

// store publishes count messages, and returns the IDs of some by their numbers. It uses
// Go's client, not wrk, because it needs the IDs and its speed is no target.
func (g *gateway) store(ctx context.Context, count int, nth func(int) message) (map[int]string, error) {
	const idsKept = 100_000
	ids, f := map[int]string{}, array
	for first := 0; first < count; first += storeBatch {
		f.batch = min(storeBatch, count-first)
		messages := make([]message, f.batch)
		for i := range messages {
			messages[i] = nth(first + i)
		}
		answer, err := g.Post(ctx, f.path(messages[0]), []byte(f.body(messages)))
		if err != nil {
			return nil, err
		}
		statuses, err := answer.Statuses()
		if err != nil {
			return nil, err
		}
		for i, status := range statuses {
			if rand.IntN(count) < idsKept {
				ids[first+i] = status.ID
			}
		}
	}
	return ids, nil
}

// settle stores messages and waits until none is pending.
func (g *gateway) settle(ctx context.Context, count int, nth func(int) message) (map[int]string, error) {
	ids, err := g.store(ctx, count, nth)
	if err == nil {
		_, err = g.awaitDrained(ctx)
	}
	return ids, err
}

func always(m message) func(int) message { return func(int) message { return m } }

// newBacklog runs a gateway on a lasting spool for as long as store takes to put count messages in it.
func (t *trial) newBacklog(ctx context.Context, opts rig.Options, count int, store func(*gateway) (map[int]string, error)) (b *backlog, err error) {
	if opts.SpoolDir, err = os.MkdirTemp(t.dir, "backlog-"); err != nil {
		return nil, err
	}
	b = &backlog{spoolDir: opts.SpoolDir, count: count}
	_, err = withGateway(ctx, opts, func(g *gateway) (_ sample, err error) {
		b.someIDs, err = store(g)
		return sample{}, err
	})
	return b, err
}

// fill stores the -backlog flag's number of messages with the broker down.
func (t *trial) fill(ctx context.Context) (*backlog, error) {
	opts := t.options()
	opts.AMQPURLs = nil
	return t.newBacklog(ctx, opts, t.backlogSize, func(g *gateway) (map[int]string, error) {
		return g.store(ctx, t.backlogSize, always(t.plain()))
	})
}

// drain measures from the launch of a gateway on a backlog until its last message is acked.
func (t *trial) drain(ctx context.Context) (sample, error) {
	b, err := t.fill(ctx)
	if err != nil {
		return nil, fmt.Errorf("fill the spool: %w", err)
	}
	opts := t.options()
	opts.SpoolDir = b.spoolDir
	launched := time.Now()
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		s, err := t.costed(g.PID(), func() (sample, volume, error) {
			if err := g.awaitReady(ctx); err != nil {
				return nil, volume{}, err
			}
			s := sample{ready: time.Since(launched).Seconds()}
			stopPurging := t.queue.keepShort(ctx)
			_, err := g.awaitDrained(ctx)
			s[delivered], s[peakHeap] = perSecond(b.count, time.Since(launched)), mebibytes(g.peakHeap)
			return s, volume{b.count, b.count}, errors.Join(err, stopPurging())
		})
		if err != nil {
			return nil, err
		}
		t.build.receipts = b
		return s, t.queue.expect(ctx, b.count, b.count)
	})
}

func (g *gateway) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return rig.Until(ctx, func() error {
		answer, err := g.Get(ctx, "/readyz")
		if err == nil && !answer.Succeeded() {
			return fmt.Errorf("not ready: %s", answer)
		}
		return err
	})
}

// status measures reads of random receipts among those that a drain left.
func (t *trial) status(ctx context.Context) (sample, error) {
	if t.build.receipts == nil {
		if _, err := t.drain(ctx); err != nil {
			return nil, fmt.Errorf("make the receipts: %w", err)
		}
	}
	opts := t.options()
	opts.SpoolDir = t.build.receipts.spoolDir
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		l := load{connections: t.connections, duration: t.duration}
		for _, id := range t.build.receipts.someIDs {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.URL+"/v1/messages/"+id, http.NoBody)
			if err != nil {
				return nil, err
			}
			l.requests = append(l.requests, request)
		}
		return t.answer(ctx, g.PID(), l)
	})
}
