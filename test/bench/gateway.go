package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"spoolgate/test/rig"
)

// A build is one gateway binary under test.
type build struct {
	label    string // empty if there is no other
	binary   string
	receipts *backlog // what the last drain left, for status reads
	keys     *backlog // settled messages with idempotency keys
}

// A gateway is a running build.
type gateway struct {
	*rig.Gateway
	peakHeap float64 // bytes; the most that any scrape showed
}

// options returns the settings of a gateway with an empty spool and the broker up.
func (t *trial) options() rig.Options {
	return rig.Options{
		Binary:   t.build.binary,
		AMQPURLs: []string{t.node.URL()},
		SpoolDir: filepath.Join(t.scratch, "spool"),
		Env:      t.gatewayEnv,
		Wrapper:  t.wrapper,
	}
}

// withGateway starts a gateway, measures it, and stops it cleanly.
func withGateway(ctx context.Context, opts rig.Options, measure func(*gateway) (sample, error)) (sample, error) {
	running, err := rig.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	running.Client = running.Unchecked() // checking would take the cores from what is measured
	s, err := measure(&gateway{Gateway: running})
	if err == nil {
		stopping, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err = running.Stop(stopping)
	}
	if err != nil {
		logs := running.Logs()
		err = fmt.Errorf("%w\nthe gateway's log ends:\n%s", err, logs[max(0, len(logs)-2*kib):])
	}
	return s, errors.Join(err, running.Close())
}

// counts is a gateway's progress since it started.
type counts struct {
	accepted, acked, pending, dead int
	spoolUsed                      float64
}

func (c counts) volume() volume { return volume{c.accepted, c.acked} }

func (g *gateway) scrape(ctx context.Context) (counts, error) {
	m, err := g.Metrics(ctx)
	g.peakHeap = max(g.peakHeap, m.Sum("go_memstats_heap_inuse_bytes"))
	return counts{
		accepted:  int(m.Sum("gateway_messages_accepted_total")),
		acked:     int(m.Sum("gateway_messages_settled_total", "status=acked")),
		pending:   int(m.Sum("gateway_messages_pending")),
		dead:      int(m.Sum("gateway_dead_letters")),
		spoolUsed: m.Sum("gateway_spool_used_bytes"),
	}, err
}

func (g *gateway) awaitDrained(ctx context.Context) (counts, error) { return g.awaitPending(ctx, 0) }

// awaitPending waits until at most so many messages are pending. Scrapes cost the gateway CPU, so
// they are rare while the end is far, and frequent when it is near enough to time.
func (g *gateway) awaitPending(ctx context.Context, most int) (counts, error) {
	const fastestDelivery = 5 * time.Microsecond // of one message
	lowest, progressed := math.MaxInt, time.Now()
	for {
		now, err := g.scrape(ctx)
		if err != nil || now.pending <= most {
			return now, err
		}
		if now.pending < lowest {
			lowest, progressed = now.pending, time.Now()
		} else if time.Since(progressed) > patience {
			return now, fmt.Errorf("delivery has stopped with %d messages pending", now.pending)
		}
		select {
		case <-time.After(min(5*time.Millisecond+time.Duration(now.pending)*fastestDelivery, 200*time.Millisecond)):
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// awaitBroker waits until the gateway's broker is in the given state.
func (g *gateway) awaitBroker(ctx context.Context, state string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return g.AwaitMetric(ctx, 1, "gateway_broker_state", "state="+state)
}

// loadFor waits until the gateway has its broker, and returns the scenario's load on it.
func (t *trial) loadFor(ctx context.Context, g *gateway) (load, error) {
	if err := g.awaitBroker(ctx, "connected"); err != nil {
		return load{}, err
	}
	return t.publishing(ctx, t.form, g.URL)
}

// call makes a request that has to succeed, and decodes its answer.
func call[T any](ctx context.Context, g *gateway, method, path, body string) (decoded T, err error) {
	answer, err := g.Do(ctx, rig.Request{Method: method, Path: path, Body: []byte(body)})
	if err != nil {
		return decoded, err
	}
	if !answer.Succeeded() {
		return decoded, fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return decoded, json.Unmarshal(answer.Body, &decoded)
}

// reconcile checks that the gateway has acked all that it accepted, and that the queue has exactly
// those. It retries because a request that wrk abandoned may be accepted after the spool ran empty.
func (t *trial) reconcile(ctx context.Context, g *gateway) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return rig.Until(ctx, func() error {
		now, err := g.scrape(ctx)
		return errors.Join(err,
			within("the gateway acked", now.acked, now.accepted, now.accepted),
			t.queue.expect(ctx, now.accepted, now.accepted))
	})
}

// deliver measures from the first request until the last message is acked.
func (t *trial) deliver(ctx context.Context) (sample, error) { return t.deliverWith(ctx, t.options()) }

func (t *trial) deliverWith(ctx context.Context, opts rig.Options) (sample, error) {
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		l, err := t.loadFor(ctx, g)
		if err != nil {
			return nil, err
		}
		return t.deliverLoad(ctx, g, l)
	})
}

func (t *trial) deliverLoad(ctx context.Context, g *gateway, l load) (sample, error) {
	l.limit = t.limit()
	s, err := t.costed(g.PID(), func() (sample, volume, error) {
		sent, err := l.run(ctx, t.scratch)
		if err != nil {
			return nil, volume{}, err
		}
		end, err := g.awaitDrained(ctx)
		s := answers(sent, t.form.batch)
		s[delivered] = perSecond(end.acked, time.Since(sent.Started))
		return s, end.volume(), errors.Join(err, t.checkAccepted(end, sent))
	})
	if err != nil {
		return nil, err
	}
	return s, t.reconcile(ctx, g)
}

func (t *trial) checkAccepted(end counts, sent tally) error {
	least, most := t.taken(sent)
	return within("the gateway accepted", end.accepted, least, most)
}

// brokerDown measures intake alone.
func (t *trial) brokerDown(ctx context.Context) (sample, error) {
	opts := t.options()
	opts.AMQPURLs = nil
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		l, err := t.publishing(ctx, t.form, g.URL)
		if err != nil {
			return nil, err
		}
		return t.costed(g.PID(), func() (sample, volume, error) {
			sent, err := l.run(ctx, t.scratch)
			if err != nil {
				return nil, volume{}, err
			}
			end, err := g.scrape(ctx)
			return answers(sent, t.form.batch), end.volume(), errors.Join(err, t.checkAccepted(end, sent))
		})
	})
}

// overload measures delivery while intake runs flat out for two rounds' time. The backlog is then
// abandoned, so the queue can only be held between what was acked and what was accepted.
func (t *trial) overload(ctx context.Context) (sample, error) {
	return withGateway(ctx, t.options(), func(g *gateway) (sample, error) {
		l, err := t.loadFor(ctx, g)
		if err != nil {
			return nil, err
		}
		l.duration *= 2
		return t.costed(g.PID(), func() (sample, volume, error) {
			sent, err := l.run(ctx, t.scratch)
			if err != nil {
				return nil, volume{}, err
			}
			end, err := g.scrape(ctx)
			s := answers(sent, t.form.batch)
			s[delivered] = perSecond(end.acked, time.Since(sent.Started))
			_, most := t.taken(sent)
			return s, end.volume(), errors.Join(err, t.checkAccepted(end, sent), t.queue.expect(ctx, end.acked, most))
		})
	})
}
