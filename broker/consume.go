package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Acknowledgements are gathered for a moment, and sent in one write.
//
//  1. A multiple-ack also acknowledges every earlier delivery, finished or not,
//     so it covers only the finished prefix.
//  2. Those finished behind an unfinished one are acknowledged singly at the same
//     time. Waiting for the prefix would let one slow message use up the prefetch.

// ackDelay is the longest that an acknowledgement waits for company.
const ackDelay = 5 * time.Millisecond

var errCancelled = errors.New("the broker ended the consumer, as it does when the queue is deleted or its node goes down")

// Consumer receives one queue's messages. Next is for one goroutine, and the
// other methods for any.
type Consumer struct {
	connection *Connection
	channel    *channel
	deliveries <-chan amqp.Delivery
	batch      int // how many acknowledgements are sent without delay

	mu       sync.Mutex
	unacked  []receipt // in the order of their tags
	finished int
	timer    *time.Timer
}

type receipt struct {
	tag      uint64
	finished bool
}

// Consume gives the connection over to a consumer, unless it fails.
func (c *Connection) Consume(ctx context.Context, queue string, prefetch int) (*Consumer, error) {
	consumer := &Consumer{connection: c, batch: max(1, prefetch/4)}
	return consumer, c.call(ctx, func(ch *channel) (err error) {
		if err = ch.Qos(prefetch, 0, false); err == nil {
			consumer.channel = ch
			consumer.deliveries, err = ch.Consume(queue, "", false, false, false, false, nil)
		}
		return err
	})
}

// Next waits for a delivery. The library buffers without bound, so the caller
// must keep up, or call Discard.
func (c *Consumer) Next(ctx context.Context) (*Delivery, error) {
	select {
	case d, ok := <-c.deliveries:
		if !ok && c.channel.IsClosed() {
			<-ctx.Done() // Wait has the cause
			return nil, context.Cause(ctx)
		} else if !ok {
			return nil, errCancelled
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unacked = append(c.unacked, receipt{tag: d.DeliveryTag})
		return newDelivery(&d), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Discard drops all further deliveries, unacknowledged, until the consumer ends.
func (c *Consumer) Discard() {
	for range c.deliveries { //nolint:revive // receiving is what frees them
	}
}

// Wait returns why the consumer's channel closed, once it has. The queue then
// has back all that was not acknowledged. The caller must end Next's context.
func (c *Consumer) Wait() error {
	return plain(cmp.Or(<-c.channel.closes, amqp.ErrClosed))
}

// Ack lets the queue forget a delivery. If that is lost, it is delivered again.
func (c *Consumer) Ack(d *Delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, _ := slices.BinarySearchFunc(c.unacked, d.tag, func(r receipt, tag uint64) int { return cmp.Compare(r.tag, tag) })
	c.unacked[i].finished = true
	switch c.finished++; {
	case c.finished >= c.batch:
		c.sendAcks()
	case c.timer == nil:
		c.timer = time.AfterFunc(ackDelay, c.flush)
	case c.finished == 1:
		c.timer.Reset(ackDelay)
	}
}

func (c *Consumer) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendAcks()
}

// sendAcks ignores errors, which mean that the channel has closed.
func (c *Consumer) sendAcks() {
	socket := c.connection.link.socket
	socket.cork(true)
	defer socket.cork(false)
	prefix := 0
	for prefix < len(c.unacked) && c.unacked[prefix].finished {
		prefix++
	}
	if prefix > 0 {
		_ = c.channel.Ack(c.unacked[prefix-1].tag, true)
	}
	for _, r := range c.unacked[prefix:] {
		if r.finished {
			_ = c.channel.Ack(r.tag, false)
		}
	}
	c.unacked, c.finished = slices.DeleteFunc(c.unacked, func(r receipt) bool { return r.finished }), 0
}

// HandBack sends the acknowledgements that are waiting, and returns once the
// broker has taken back the rest. Its answer comes behind every delivery under
// way, which may be gigabytes, so only ctx and the heartbeat limit the wait.
func (c *Consumer) HandBack(ctx context.Context) {
	defer context.AfterFunc(ctx, c.connection.link.Abort)()
	c.flush()
	_ = c.channel.Close() // losing the connection hands them back too
}

// Close sends the acknowledgements that are waiting, and ends the connection.
func (c *Consumer) Close() {
	c.flush()
	c.connection.Close()
}

// Get takes the message at the front of a queue, or nil if there is none.
func (c *Connection) Get(ctx context.Context, queue string) (delivery *Delivery, err error) {
	err = c.call(ctx, func(ch *channel) error {
		d, ok, err := ch.Get(queue, false)
		if ok {
			delivery = newDelivery(&d)
		}
		return err
	})
	return delivery, err
}

// PutBack gives the queue back every message from Get that is not acknowledged.
// It has them a moment later.
func (c *Connection) PutBack(ctx context.Context) error { return c.call(ctx, (*channel).Close) }

// Ack lets the queue forget a message from Get.
func (c *Connection) Ack(d *Delivery) error { return plain(c.side.Ack(d.tag, false)) }
