package load

import (
	"context"
	"crypto/rand"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

// Drain empties a queue into the history. Consuming only once the faults are
// over means that a second copy is the gateway's doing, never a redelivery.
func (c *Client) Drain(ctx context.Context, broker rig.Broker, queue string) error {
	// A quorum queue that is slow to answer reports itself empty, so a marker
	// sent last shows where it really ends.
	marker, ended := rand.Text(), false
	err := broker.WithChannel(ctx, func(channel *amqp.Channel) error {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		confirm, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, amqp.Publishing{MessageId: marker})
		if err == nil && !confirm.Wait() {
			return errors.New("the end marker was not confirmed")
		}
		return err
	})
	for err == nil && !ended {
		err = errors.Join(ctx.Err(), broker.ConsumeEach(ctx, queue, func(delivery amqp.Delivery) {
			if delivery.MessageId == marker {
				ended = true
				return
			}
			c.History.Deliver(serialOf(delivery.Body),
				history.Delivery{ID: rig.GatewayID(delivery), Queue: queue, Body: history.DigestOf(delivery.Body)})
		}))
	}
	return err
}
