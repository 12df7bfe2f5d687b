package broker

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// channel is an AMQP channel, with what the library reports about it.
type channel struct {
	*amqp.Channel
	closes  chan *amqp.Error
	cause   *Interruption
	returns chan amqp.Return
	// returned holds the returns whose confirms have not been read, by ID.
	returned map[string]message.Reason
}

func (l *Link) openChannel() (*channel, error) {
	ch, err := l.conn.Channel()
	if err != nil {
		return nil, err
	}
	return &channel{Channel: ch, closes: ch.NotifyClose(make(chan *amqp.Error, 1))}, nil
}

func (c *channel) usable() bool { return c != nil && !c.IsClosed() }

// interruption says why a closed channel was closed.
func (c *channel) interruption() *Interruption {
	if c.cause == nil {
		c.cause = interruptionFrom(<-c.closes)
	}
	return c.cause
}
