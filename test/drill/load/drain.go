package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

// Drain empties a queue into the history. Consuming only once the faults are
// over means that a second copy is the gateway's doing, never a redelivery.
//
// A marker sent last shows where the queue ends, since its depth does not: that
// counts expired messages, and is zero for a quorum queue that is slow to answer.
func (c *Client) Drain(ctx context.Context, broker rig.Broker, queue string) error {
	const prefetch, ackEvery = 2000, 500
	return broker.WithChannel(ctx, func(channel *amqp.Channel) error {
		marker := rand.Text()
		if err := cmp.Or(sendMarker(ctx, channel, queue, marker), channel.Qos(prefetch, 0, false)); err != nil {
			return err
		}
		deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		for delivery := range deliveries {
			if delivery.MessageId == marker {
				return delivery.Ack(true)
			}
			c.Arrive(queue, rig.GatewayID(delivery), delivery.Body)
			if delivery.DeliveryTag%ackEvery == 0 {
				if err := delivery.Ack(true); err != nil {
					return err
				}
			}
		}
		return fmt.Errorf("the channel closed before the end of %s", queue)
	})
}

// Arrive enters one copy of a message in the history.
func (c *Client) Arrive(queue, id string, body []byte) {
	c.History.Deliver(serialOf(body), history.Delivery{ID: id, Queue: queue, Body: history.DigestOf(body)})
}

func sendMarker(ctx context.Context, channel *amqp.Channel, queue, marker string) error {
	if err := channel.Confirm(false); err != nil {
		return err
	}
	confirm, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, amqp.Publishing{MessageId: marker})
	if err == nil && !confirm.Wait() {
		return errors.New("the end marker was not confirmed")
	}
	return err
}
