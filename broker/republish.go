package broker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// Copy is a delivery that is to be put in a queue.
type Copy struct {
	Of    *Delivery
	Queue string
	// Notes are headers to set, or with a Null value to remove.
	Notes message.Table
}

var (
	// ErrNoRoom refuses a copy whose notes would overflow its header frame.
	ErrNoRoom = errors.New("the message's headers leave no room for the gateway's")
	// ErrReturned means that a queue does not exist.
	ErrReturned = errors.New("the broker returned the message, because its queue has been deleted")
)

// publishing leaves out whatever would lose the copy or misdirect it:
//
//   - an expiration, which would run out in a dead-letter queue too;
//   - a user ID, which the broker refuses unless it is the gateway's login;
//   - CC and BCC, which the default exchange would take for more queues;
//   - the record of deaths, in which the broker would see a cycle.
func (c *Copy) publishing() amqp.Publishing {
	m := c.Of.Message
	m.Headers, m.Properties.Expiration, m.Properties.UserID, m.Properties.Transient = nil, "", "", false
	p := publishing("", &m, amqp.Table{})

	p.Headers = make(amqp.Table, len(c.Of.headers)+len(c.Notes))
	maps.Copy(p.Headers, c.Of.headers)
	maps.DeleteFunc(p.Headers, func(name string, _ any) bool { return name == "CC" || name == "BCC" || IsDeathHeader(name) })
	for _, note := range c.Notes {
		if p.Headers[note.Name] = fieldValue(note.Value); p.Headers[note.Name] == nil {
			delete(p.Headers, note.Name)
		}
	}
	return p
}

func (c *Copy) fits(frameSize int) bool {
	const addedByBroker = 1024 // the record of its death in a delay queue
	grows := slices.ContainsFunc(c.Notes, func(note message.Field) bool { return note.Value != message.Null{} })
	notes := message.Message{Headers: c.Notes}
	return !grows || frameSize == 0 || c.Of.HeaderSize()+notes.HeaderSize()+addedByBroker <= frameSize
}

// Republish publishes up to MaxUnconfirmed copies, and waits for as long as the
// broker takes. Each has an error unless it was confirmed and not returned.
func (c *Connection) Republish(ctx context.Context, copies []Copy) []error {
	defer context.AfterFunc(ctx, c.link.Abort)()
	errs, confirms := make([]error, len(copies)), make([]Confirm, len(copies))
	burst, ch := c.link.BeginBurst(), c.link.publishing
	for i := range copies {
		if !copies[i].fits(c.link.conn.Config.FrameSize) {
			errs[i] = ErrNoRoom
			continue
		}
		deferred, err := ch.PublishWithDeferredConfirm("", copies[i].Queue, true, false, copies[i].publishing())
		confirms[i], errs[i] = Confirm{channel: ch, deferred: deferred}, plain(err)
	}
	burst.End()
	for i, confirm := range confirms {
		if errs[i] == nil {
			<-confirm.Done()
		}
	}

	// Copies can share an ID or have none, so a return may be for any of them.
	anyReturned := len(ch.returns) > 0
	for i, confirm := range confirms {
		if errs[i] != nil {
			continue
		}
		switch result, known := confirm.Result(); {
		case !known:
			errs[i] = errors.New(cmp.Or(ch.interruption().Reason.Text, "the connection ended before the broker confirmed"))
		case result.State == message.Pending:
			errs[i] = errors.New(result.Reason.Text)
		case anyReturned:
			errs[i] = ErrReturned
		}
	}
	return errs
}

// CanRepublish reports whether the channel that Republish uses is still open.
func (c *Connection) CanRepublish() bool { return c.link.publishing.usable() }
