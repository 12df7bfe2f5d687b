package main

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

// fanout takes any routing key to the queue, so many destinations cost the broker no more than one.
const fanout = "amq.fanout"

// A queue receives the messages of one trial, and counts them.
type queue struct {
	broker rig.Broker
	name   string
	purged int
}

func declareQueue(ctx context.Context, broker rig.Broker, name string, classic bool) (*queue, error) {
	args := rig.Quorum()
	if classic {
		args = nil
	}
	if err := broker.DeclareQueue(ctx, name, args); err != nil {
		return nil, err
	}
	return &queue{broker: broker, name: name}, broker.Bind(ctx, name, fanout, "")
}

// messages returns a message of the given size for each of so many destinations.
func (q *queue) messages(destinations, size int) []message {
	if destinations == 1 {
		return []message{{routingKey: q.name, body: document(size)}}
	}
	messages := make([]message, destinations)
	for i := range messages {
		messages[i] = message{exchange: fanout, routingKey: fmt.Sprint("order.", i), body: document(size)}
	}
	return messages
}

// keepShort purges the queue until stop is called, so that a long run neither fills the
// broker's memory nor meets a slower queue than the references did. Purged messages still count.
func (q *queue) keepShort(ctx context.Context) (stop func() error) {
	return every(5*time.Second, func() error {
		return q.broker.WithChannel(ctx, func(ch *amqp.Channel) error {
			count, err := ch.QueuePurge(q.name, false)
			q.purged += count
			return err
		})
	})
}

// expect fails unless the number of messages that have arrived lies between least and most.
func (q *queue) expect(ctx context.Context, least, most int) error {
	depth, err := q.broker.Depth(ctx, q.name)
	if err != nil {
		return err
	}
	return within("the queue received", q.purged+depth, least, most)
}

func within(what string, count, least, most int) error {
	if count < least || count > most {
		return fmt.Errorf("%s %d messages, want %d to %d", what, count, least, most)
	}
	return nil
}
