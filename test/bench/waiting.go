package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/rig"
)

// waiting holds many publishes at ?wait behind a pause, and measures what the gateway spends
// on them for a round. Its rate is of their answers, from when the pause is lifted.
func (t *trial) waiting(ctx context.Context) (sample, error) {
	return withGateway(ctx, t.options(), func(g *gateway) (sample, error) {
		_, err := call[struct{}](ctx, g, http.MethodPost, "/v1/admin/pause", "{}")
		if err := errors.Join(err, g.awaitBroker(ctx, "connected")); err != nil {
			return nil, err
		}
		body := []byte(asEnvelope(t.plain()))
		waiters, waitCtx := errgroup.WithContext(ctx)
		for range t.waiters {
			waiters.Go(func() error { return g.publishAndWait(waitCtx, body) })
		}
		used, err := t.meterWaiting(waitCtx, g)

		resumed := time.Now()
		_, resumeErr := call[struct{}](ctx, g, http.MethodPost, "/v1/admin/resume", "{}")
		if err := errors.Join(err, resumeErr, waiters.Wait()); err != nil {
			return nil, err
		}
		return sample{
			answered:   perSecond(t.waiters, time.Since(resumed)),
			waitingCPU: 100 * used.cpuSeconds / t.duration.Seconds(),
			peakRSS:    mebibytes(used.anonRSS),
		}, t.reconcile(ctx, g)
	})
}

func (t *trial) meterWaiting(ctx context.Context, g *gateway) (usage, error) {
	const aftermath = time.Second // in which the garbage of their arrival is collected
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := errors.Join(g.AwaitMetric(ctx, float64(t.waiters), "gateway_messages_pending"), hold(ctx, aftermath)); err != nil {
		return usage{}, err
	}
	return metered(g.PID(), func() error { return hold(ctx, t.duration) })
}

// publishAndWait fails unless the answer shows the message acked.
func (g *gateway) publishAndWait(ctx context.Context, envelope []byte) error {
	answer, err := g.Post(ctx, "/v1/messages?wait=60s", envelope)
	if err != nil {
		return err
	}
	if status, err := answer.Status(); err != nil || status.Status != rig.Acked {
		return fmt.Errorf("a publish that waited got %s", answer)
	}
	return nil
}

// hold lets a span of time that is being measured go by.
func hold(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
