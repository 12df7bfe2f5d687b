package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// callTimeout is how long the broker gets to answer one request.
const callTimeout = 5 * time.Second

var errNoReply = fmt.Errorf("the broker did not answer within %v", callTimeout)

// Connection is a connection outside the pool, for work other than relaying.
// It is for one goroutine at a time.
type Connection struct {
	link *Link
	side *channel // for requests, any of which may close it
	cut  bool     // the library may not have noticed yet
}

// Connect dials one address after another, those that are up first, until one
// answers. The purpose shows in the broker's list of connections.
func (p *Pool) Connect(ctx context.Context, purpose string) (c *Connection, err error) {
	var up, down []*endpoint
	for _, e := range p.endpoints {
		if e.status.Load().State == message.Down {
			down = append(down, e)
		} else {
			up = append(up, e)
		}
	}
	for _, e := range slices.Concat(up, down) {
		if err = e.ensureDeclared(ctx); err == nil {
			c, err = e.open(ctx, purpose)
		}
		if err == nil {
			return c, nil
		}
		err = fmt.Errorf("broker %s: %w", e.address, plain(err))
	}
	return nil, err
}

func (e *endpoint) open(ctx context.Context, purpose string) (*Connection, error) {
	link, err := dial(ctx, e, e.pool.options.ClientName+": "+purpose)
	if err != nil {
		return nil, err
	}
	link.retire = func() {} // the pool keeps no place for it
	return &Connection{link: link}, nil
}

// Lost reports whether the connection has ended.
func (c *Connection) Lost() bool { return c.cut || c.link.conn.IsClosed() }

// Close ends the connection. Whatever it has not acknowledged is requeued.
func (c *Connection) Close() { c.link.Close() }

// call makes requests on the side channel. The library ignores contexts, so the
// only way out of one is to cut the connection.
func (c *Connection) call(ctx context.Context, request func(*channel) error) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errNoReply)
	defer cancel()
	inTime := context.AfterFunc(ctx, c.link.Abort)
	if !c.side.usable() {
		c.side, err = c.link.openChannel()
	}
	if err == nil {
		err = request(c.side)
	}
	if !inTime() {
		return context.Cause(ctx)
	}
	return plain(err)
}

// Depth returns how many messages are ready in a queue.
func (c *Connection) Depth(ctx context.Context, queue string) (depth int, err error) {
	err = c.call(ctx, func(ch *channel) error {
		state, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		depth = state.Messages
		return err
	})
	return depth, err
}

// plainError reads as the broker's own words, without the library's wrapping.
type plainError struct{ cause *amqp.Error }

func (e plainError) Error() string { return brokerReason("", e.cause).Text }
func (e plainError) Unwrap() error { return e.cause }

func plain(err error) error {
	if cause, ok := errors.AsType[*amqp.Error](err); ok {
		return plainError{cause}
	}
	return err
}
