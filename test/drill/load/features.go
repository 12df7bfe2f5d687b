package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

const (
	// partitions is enough to give every replica some keys.
	partitions = 8
	// longestDelay is short, since a drill's end waits for it.
	longestDelay = 250 * time.Millisecond
)

func (c *Client) featureSenders() []sender {
	return []sender{
		{Call{Route: Single, Count: 1, Wait: wait}, c.keyed(unchanged)},
		{Call{Route: Raw, Count: 1}, c.keyed(unchanged)},
		{Call{Route: Array, Count: 5}, c.keyed(scheduled)},
		{Call{Route: Array, Count: 6}, c.keyed(ordered())},
		{Call{Route: Lines, Count: 6}, c.keyed(ordered())},
		{Call{Route: Lines, Count: 5}, func(ctx context.Context, call Call) { c.sendOnce(ctx, call.with(scheduled)) }},
		{Call{Route: Array, Count: 2}, c.sendAndCancel},
	}
}

// A feature adds something to a message of a call.
type feature func(*Message, Call)

func (c Call) with(add feature) Call {
	source := c.Source
	c.Source = func(serial history.Serial) Message {
		message := source(serial)
		add(&message, c)
		return message
	}
	return c
}

func unchanged(*Message, Call) {}

// ordered returns a feature with keys of its own, so that one sender has them to itself.
func ordered() feature {
	const keysInPartition = 2
	sender := rand.Uint64()
	return func(m *Message, call Call) {
		m.OrderingKey = fmt.Sprintf("%x/%s/%d", sender, call.Partition, rand.IntN(keysInPartition))
	}
}

func scheduled(m *Message, _ Call) {
	if rand.IntN(2) == 0 {
		m.Delay = upTo(longestDelay)
	}
	switch rand.IntN(4) {
	case 0:
		m.TTL = lasting
	case 1:
		m.TTL = upTo(50 * time.Millisecond)
		m.mayAlsoDieOf("expired")
	}
}

// cancellable delays some, so that a cancellation is sure to win, and lets it race the others.
func cancellable(m *Message, _ Call) {
	if rand.IntN(2) == 0 {
		m.Delay = Duration(longestDelay)
	}
	m.mayAlsoDieOf("cancelled")
}

func (m *Message) mayAlsoDieOf(reason string) { m.MayDieOf = append(slices.Clip(m.MayDieOf), reason) }

func upTo(most time.Duration) Duration {
	return Duration(time.Millisecond + rand.N(most).Truncate(time.Millisecond))
}

// keyed returns a way to send that repeats each request under its idempotency keys until
// it is answered. It also repeats answered ones, which may be from before any fault.
func (c *Client) keyed(add feature) func(context.Context, Call) {
	var answered []publication
	return func(ctx context.Context, call Call) {
		call.Keyed, call.Partition = true, fmt.Sprint("partition-", rand.IntN(partitions))
		p, err := c.prepare(call.with(add))
		if err != nil || !c.insist(ctx, p) {
			return
		}
		if answered = append(answered, p); rand.IntN(3) == 0 {
			_ = c.attempt(context.WithoutCancel(ctx), answered[rand.IntN(len(answered))])
		}
	}
}

func (c *Client) sendAndCancel(ctx context.Context, call Call) {
	ctx = context.WithoutCancel(ctx)
	sent, err := c.Publish(ctx, call.with(cancellable))
	for i := 0; err == nil && i < sent.Count; i++ {
		_ = c.Cancel(ctx, sent.First+history.Serial(i)) // It may come too late.
	}
}

// A Blockage is an ordering key that a dead letter holds. The zero value is none.
type Blockage struct {
	head history.Serial
	// Waiting is the messages that stay pending until it is lifted.
	Waiting history.Request
}

// Block has an unroutable message hold a key. Behind it go copies of good, and
// one more whose ttl has to run out there.
func (c *Client) Block(ctx context.Context, good Message) (b Blockage, err error) {
	good.OrderingKey = fmt.Sprintf("blocked-%x", rand.Uint64())
	head := Message{RoutingKey: good.Queue + "-missing", OrderingKey: good.OrderingKey, OnFailure: "hold", MayDieOf: []string{"no_route"}}
	doomed := good
	doomed.TTL, doomed.Queue, doomed.MayDieOf = Duration(longestDelay), "", []string{"expired"}

	first, headErr := c.Publish(ctx, Call{Source: Always(head)})
	_, doomedErr := c.Publish(ctx, Call{Source: Always(doomed)})
	waiting, err := c.Publish(ctx, Call{Route: Array, Source: Always(good), Count: 3})
	return Blockage{first.First, waiting}, errors.Join(headErr, doomedErr, err)
}

// Lift discards the dead letter of a blockage. If the gateway has lost or
// misreported that, the check will say so.
func (c *Client) Lift(ctx context.Context, b Blockage) error {
	c.History.Hold(b.Waiting, time.Now())
	_, err := c.api.Do(ctx, rig.Request{Method: http.MethodDelete, Path: c.pathOf(b.head)})
	return err
}
