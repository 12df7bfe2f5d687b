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
	someIDs  []string // from all over the spool, in random order
}

// fill stores the -backlog flag's number of messages with the broker down. It uses
// Go's client, not wrk, because it needs the IDs and its speed is not measured.
func (t *trial) fill(ctx context.Context) (*backlog, error) {
	const batch, idsKept = 1000, 100_000
	dir, err := os.MkdirTemp(t.dir, "backlog-")
	if err != nil {
		return nil, err
	}
	b := &backlog{spoolDir: dir}
	f, opts := t.form, t.options()
	f.batch, opts.AMQPURLs, opts.SpoolDir = batch, nil, dir
	messages := t.queue.messages(t.destinations, t.size)
	body := []byte(f.body(messages))

	_, err = withGateway(ctx, opts, func(g *gateway) (sample, error) {
		for b.count < t.backlogSize {
			answer, err := g.Post(ctx, f.path(messages[0]), body)
			if err != nil {
				return nil, err
			}
			statuses, err := answer.Statuses()
			if err != nil {
				return nil, err
			}
			b.count += batch
			for _, status := range statuses {
				if rand.IntN(t.backlogSize) < idsKept {
					b.someIDs = append(b.someIDs, status.ID)
				}
			}
		}
		return sample{}, nil
	})
	rand.Shuffle(len(b.someIDs), func(i, j int) { b.someIDs[i], b.someIDs[j] = b.someIDs[j], b.someIDs[i] })
	return b, err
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
