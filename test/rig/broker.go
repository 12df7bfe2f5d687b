package rig

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Broker sets up and reads queues, as the gateway's consumers would. Each call
// has a connection of its own, so a Broker outlives restarts of the node.
type Broker struct{ URL string }

// Quorum returns the arguments of a quorum queue.
func Quorum() amqp.Table { return amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum} }

// RejectingAfter returns the arguments of a classic queue that nacks once it holds limit messages.
func RejectingAfter(limit int64) amqp.Table {
	return amqp.Table{amqp.QueueMaxLenArg: limit, amqp.QueueOverflowArg: amqp.QueueOverflowRejectPublish}
}

// WithChannel runs use on a fresh channel, which is closed if ctx ends.
func (b Broker) WithChannel(ctx context.Context, use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(b.URL)
	if err != nil {
		return err
	}
	hangUp := func() { _ = conn.CloseDeadline(time.Now().Add(5 * time.Second)) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

// DeclareQueue declares a durable queue; nil arguments make it a classic one.
func (b Broker) DeclareQueue(ctx context.Context, name string, args amqp.Table) error {
	return b.WithChannel(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		return err
	})
}

// DeleteQueue deletes a queue with its messages.
func (b Broker) DeleteQueue(ctx context.Context, name string) error {
	return b.WithChannel(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

// DeclareExchange declares a durable exchange of a kind such as "topic".
func (b Broker) DeclareExchange(ctx context.Context, name, kind string) error {
	return b.WithChannel(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, kind, true, false, false, false, nil)
	})
}

// Bind routes an exchange's messages that match key to a queue.
func (b Broker) Bind(ctx context.Context, queue, exchange, key string) error {
	return b.WithChannel(ctx, func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) })
}

// Depth returns how many messages are ready in a queue.
func (b Broker) Depth(ctx context.Context, queue string) (depth int, err error) {
	err = b.WithChannel(ctx, func(ch *amqp.Channel) error {
		depth, err = readyIn(ch, queue)
		return err
	})
	return depth, err
}

func readyIn(ch *amqp.Channel, queue string) (int, error) {
	state, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
	return state.Messages, err
}

// ConsumeAll empties a queue and returns its messages in order.
func (b Broker) ConsumeAll(ctx context.Context, queue string) ([]amqp.Delivery, error) {
	var all []amqp.Delivery
	err := b.ConsumeEach(ctx, queue, func(delivery amqp.Delivery) { all = append(all, delivery) })
	return all, err
}

// ConsumeEach empties a queue that has no other consumer, showing visit each message in order.
func (b Broker) ConsumeEach(ctx context.Context, queue string, visit func(amqp.Delivery)) error {
	return b.WithChannel(ctx, func(ch *amqp.Channel) error {
		if err := ch.Qos(2000, 0, false); err != nil {
			return err
		}
		for {
			depth, err := readyIn(ch, queue)
			if err != nil || depth == 0 {
				return err
			}
			if err := consume(ch, queue, depth, visit); err != nil {
				return fmt.Errorf("consume %s: %w", queue, err)
			}
		}
	})
}

// consume takes count messages, and any more that were already on their way.
func consume(ch *amqp.Channel, queue string, count int, visit func(amqp.Delivery)) error {
	const consumer, ackEvery = "rig", 500
	deliveries, err := ch.Consume(queue, consumer, false, false, false, false, nil)
	if err != nil {
		return err
	}
	var seen int
	for delivery := range deliveries {
		visit(delivery)
		if seen++; seen%ackEvery == 0 || seen >= count {
			if err := delivery.Ack(true); err != nil {
				return err
			}
		}
		if seen == count {
			if err := ch.Cancel(consumer, false); err != nil {
				return err
			}
		}
	}
	if seen < count {
		return fmt.Errorf("the channel closed after %d of %d messages", seen, count)
	}
	return nil
}

// GatewayID returns the ID that the gateway put on a message.
func GatewayID(delivery amqp.Delivery) string {
	id, _ := delivery.Headers["x-gateway-id"].(string)
	return id
}
