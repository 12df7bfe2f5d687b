package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

// An arrival is a delayed message as a consumer got it.
type arrival struct {
	due  time.Time
	late time.Duration
}

// delayed stores messages that are due in hours. One in each request is due soon after
// the last is stored, and a consumer times those. The heap is watched while they come due.
func (t *trial) delayed(ctx context.Context) (sample, error) {
	const slowestStore = 10 * time.Microsecond // of one message
	count := t.stored / 2 / storeBatch * storeBatch
	lead, plain := 2*time.Second+time.Duration(count)*slowestStore, t.plain()
	nth := func(n int) message {
		m, due := plain, time.Now().Add(time.Hour+rand.N(24*time.Hour))
		if n%storeBatch == storeBatch/2 {
			due = time.Now().Add(lead)
			m.body = strconv.FormatInt(due.UnixMilli(), 10)
		}
		m.members = fmt.Sprintf(`,"deliver_at":%q`, due.Truncate(time.Millisecond).Format(time.RFC3339Nano))
		return m
	}
	return withGateway(ctx, t.options(), func(g *gateway) (sample, error) {
		var arrivals []arrival
		consuming, ctx := errgroup.WithContext(ctx)
		consuming.Go(func() (err error) {
			arrivals, err = t.timeArrivals(ctx, count/storeBatch, lead+patience)
			return err
		})
		began := time.Now()
		_, storeErr := g.store(ctx, count, nth)
		idle := time.Now()
		stopWatching := every(500*time.Millisecond, func() error {
			_, err := g.scrape(context.WithoutCancel(ctx))
			return err
		})
		if err := errors.Join(storeErr, consuming.Wait(), stopWatching()); err != nil {
			return nil, err
		}
		s, err := lateness(arrivals, idle)
		if err == nil {
			s[answered], s[peakHeap] = perSecond(count, idle.Sub(began)), mebibytes(g.peakHeap)
		}
		return s, err
	})
}

// lateness judges the arrivals that were due once the gateway was idle.
func lateness(arrivals []arrival, idle time.Time) (sample, error) {
	if slices.ContainsFunc(arrivals, func(a arrival) bool { return a.late < 0 }) {
		return nil, errors.New("a message arrived before its time")
	}
	var times []time.Duration
	for _, a := range arrivals {
		if a.due.After(idle) {
			times = append(times, a.late)
		}
	}
	if len(times) == 0 {
		return nil, errors.New("no message came due after the last was stored")
	}
	return sample{lateP99: percentile(times, 99), lateMost: percentile(times, 100)}, nil
}

// timeArrivals consumes count messages whose bodies say when they were due.
func (t *trial) timeArrivals(ctx context.Context, count int, longestGap time.Duration) (arrivals []arrival, err error) {
	err = t.queue.broker.WithChannel(ctx, func(ch *amqp.Channel) error {
		deliveries, err := ch.Consume(t.queue.name, "", true, false, false, false, nil)
		for err == nil && len(arrivals) < count {
			select {
			case delivery := <-deliveries:
				millis, err := strconv.ParseInt(string(delivery.Body), 10, 64)
				if err != nil {
					return fmt.Errorf("the channel closed, or a message came hours early: %w", err)
				}
				due := time.UnixMilli(millis)
				arrivals = append(arrivals, arrival{due, time.Since(due)})
			case <-time.After(longestGap):
				return within("the consumer received", len(arrivals), count, count)
			}
		}
		return err
	})
	return arrivals, err
}
