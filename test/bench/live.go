package main

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	liveInterval = 2 * time.Millisecond
	// awaitedEvery is how many live publishes there are for each that waits for its ack.
	awaitedEvery = 5
)

// liveTimes are how long live publishes took.
type liveTimes struct{ accepted, acked []time.Duration }

func (l liveTimes) count() int { return len(l.accepted) + len(l.acked) }

// live publishes at a fixed rate while work runs. No publish waits for an earlier
// one, so a stall shows in as many of the times as it would for real callers.
func (t *trial) live(ctx context.Context, g *gateway, work func() error) (times liveTimes, err error) {
	var (
		publishes errgroup.Group
		mu        sync.Mutex
		sent      int
		body      = asEnvelope(t.plain())
	)
	accept := func() error {
		_, err := call[struct{}](ctx, g, http.MethodPost, "/v1/messages", body)
		return err
	}
	stop := every(liveInterval, func() error {
		publish, list := accept, &times.accepted
		if sent++; sent%awaitedEvery == 0 {
			publish, list = func() error { return g.publishAndWait(ctx, []byte(body)) }, &times.acked
		}
		publishes.Go(func() error {
			took, err := timed(publish)
			mu.Lock()
			defer mu.Unlock()
			*list = append(*list, took)
			return err
		})
		return nil
	})
	if err = errors.Join(work(), stop(), publishes.Wait()); err == nil && len(times.acked) == 0 {
		err = errors.New("the work was over before live publishes could be timed; raise -stored")
	}
	return times, err
}

func timed(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}
