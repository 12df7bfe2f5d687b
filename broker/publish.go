package broker

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// MaxUnconfirmed is the most messages on a link whose results may be unread.
const MaxUnconfirmed = 2048

func (l *Link) openPublishing() (*channel, error) {
	c, err := l.openChannel()
	if err != nil {
		return nil, err
	}
	// The library drops a return that finds no room, and still delivers the ack.
	c.returns = c.NotifyReturn(make(chan amqp.Return, MaxUnconfirmed))
	c.returned = map[string]message.Reason{}
	return c, c.Confirm(false)
}

// Interruption says why the channel has closed, or is nil while it is open.
func (l *Link) Interruption() *Interruption {
	if l.publishing.usable() {
		return nil
	}
	why := l.publishing.interruption()
	if why.Blame != NotTheMessage {
		l.endpoint.vetted.forget()
	}
	return why
}

// Reopen replaces a closed channel. An error means that the link is lost.
func (l *Link) Reopen() error {
	c, err := l.openPublishing()
	if err == nil {
		l.publishing = c
	}
	return err
}

// Burst publishes messages in as few writes as it can.
type Burst struct {
	link    *Link
	headers amqp.Table
}

// BeginBurst holds writes back until End.
func (l *Link) BeginBurst() Burst {
	l.socket.cork(true)
	return Burst{l, amqp.Table{}}
}

// End sends what is held back.
func (b Burst) End() { b.link.socket.cork(false) }

// Publish keeps nothing of m. After an error the channel is closed, and the
// broker does not have the whole message.
func (b Burst) Publish(id message.ID, m *message.Message) (Confirm, error) {
	c, text := b.link.publishing, id.String()
	clear(b.headers)
	// Only deferred confirms are right: NotifyPublish can turn a nack into an ack.
	deferred, err := c.PublishWithDeferredConfirm(m.Exchange, m.RoutingKey, m.Mandatory, false, publishing(text, m, b.headers))
	return Confirm{c, text, deferred}, err
}

// Confirm is the broker's answer to one message, when it comes.
type Confirm struct {
	channel  *channel
	id       string
	deferred *amqp.DeferredConfirmation
}

// Done is closed once the broker has answered, or the channel has closed.
func (c Confirm) Done() <-chan struct{} { return c.deferred.Done() }

// Result is the broker's answer to a published message.
type Result struct {
	// State is Acked, Returned, or Pending after a nack.
	State  message.State
	Reason message.Reason
}

// Result may be called until it is known. It never is if the channel closed
// first, and the link's Interruption then says why.
func (c Confirm) Result() (result Result, known bool) {
	select {
	case <-c.Done():
	default:
		return result, false
	}
	returned, wasReturned := c.channel.takeReturn(c.id)
	switch acked := c.deferred.Acked(); {
	case acked && wasReturned:
		return Result{State: message.Returned, Reason: returned}, true
	case acked:
		return Result{State: message.Acked}, true
	case c.channel.IsClosed(): // the library reports this as a nack too
		return result, false
	default:
		return Result{State: message.Pending, Reason: message.Reason{Code: message.Nacked, Text: "the broker nacked the message"}}, true
	}
}

// takeReturn relies on a return being queued before its confirm resolves. A
// return has no delivery tag, and callers' message IDs may repeat, so it is
// matched on the gateway's own header.
func (c *channel) takeReturn(id string) (message.Reason, bool) {
	for len(c.returns) > 0 {
		r := <-c.returns
		returnedID, _ := r.Headers[message.IDHeader].(string)
		c.returned[returnedID] = message.Reason{Code: message.NoRoute, AMQPCode: int(r.ReplyCode), Text: r.ReplyText}
	}
	reason, ok := c.returned[id]
	delete(c.returned, id)
	return reason, ok
}
