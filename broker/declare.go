package broker

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/semaphore"

	"spoolgate/internal/message"
	"spoolgate/internal/topology"
)

// The topology is declared on a connection of its own, since some refusals
// close the whole connection.
//
//  1. An address yields no link until the topology has been declared there since
//     it last failed, and Pool.Conflicts has the result by then.
//  2. A refused object does not stop the others, and nothing is deleted.
//  3. While there are conflicts, all is declared again and not only what was
//     refused: deleting a queue to resolve one takes its bindings with it.

const redeclareInterval = 3 * time.Second

// declared is what one address made of the topology.
type declared struct {
	turn      *semaphore.Weighted // held by the dial that is declaring
	current   atomic.Bool
	conflicts []*topology.ConflictError // guarded by Pool.conflictsMu
}

// Conflicts is the objects that cannot be declared, and what must wait for
// them. It is never changed, only replaced.
type Conflicts struct {
	List  []*topology.ConflictError
	Holds topology.Holds
}

// Conflicts returns a different pointer after each change.
func (p *Pool) Conflicts() *Conflicts { return p.conflicts.Load() }

// ensureDeclared declares the topology, unless that is done. A conflict is not
// an error.
func (e *endpoint) ensureDeclared(ctx context.Context) error {
	if err := e.declared.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.declared.turn.Release(1)
	if e.declared.current.Swap(true) {
		return nil
	}
	conflicts, err := e.declare(ctx)
	if err != nil {
		e.declared.current.Store(false)
		return err
	}
	e.setConflicts(conflicts)
	return nil
}

// dialDeclared dials a link for the pool.
func (e *endpoint) dialDeclared(ctx context.Context) (link *Link, err error) {
	if err = e.ensureDeclared(ctx); err == nil {
		link, err = dial(ctx, e, e.pool.options.ClientName)
	}
	if err != nil && e.status.Load().State == message.Down && e.declared.turn.Acquire(ctx, 1) == nil {
		defer e.declared.turn.Release(1)
		e.declared.current.Store(false)
		e.setConflicts(nil) // or it would hold back what other addresses can take
	}
	return link, err
}

// retryConflicts declares the topology again and again while it has conflicts.
func (e *endpoint) retryConflicts(ctx context.Context) {
	for {
		select {
		case <-time.After(redeclareInterval):
		case <-ctx.Done():
			return
		}
		if len(e.pool.Conflicts().List) == 0 {
			continue
		}
		// Dials do not wait for this, which can take seconds for each stuck queue.
		// If it fails, the address's status tells of the outage.
		if conflicts, err := e.declare(ctx); err == nil {
			e.setConflicts(conflicts)
		}
	}
}

func (e *endpoint) declare(ctx context.Context) (conflicts []*topology.ConflictError, err error) {
	var c *Connection
	hangUp := func() {
		if c != nil {
			c.Close()
			c = nil
		}
	}
	defer hangUp()
	for _, object := range e.pool.options.Topology.Objects() {
		if b, ok := object.(topology.Binding); ok && slices.ContainsFunc(conflicts, func(c *topology.ConflictError) bool { return b.Joins(c.Object) }) {
			continue
		}
		if c == nil {
			if c, err = e.open(ctx, "topology"); err != nil {
				return nil, err
			}
		}
		err := c.Declare(ctx, object)
		if conflict, ok := errors.AsType[*topology.ConflictError](err); ok {
			conflicts = append(conflicts, conflict)
		} else if err != nil {
			return nil, err
		}
		if c.Lost() {
			hangUp()
		}
	}
	return conflicts, nil
}

func (e *endpoint) setConflicts(conflicts []*topology.ConflictError) {
	p := e.pool
	p.conflictsMu.Lock()
	defer p.conflictsMu.Unlock()
	e.declared.conflicts = conflicts

	old, news := p.Conflicts().List, false
	known, listed := map[string]bool{}, map[string]bool{}
	for _, c := range old {
		known[c.Error()] = true
	}
	var all []*topology.ConflictError
	for _, address := range p.endpoints {
		for _, c := range address.declared.conflicts {
			text := c.Error()
			if listed[text] {
				continue
			}
			if all, listed[text] = append(all, c), true; !known[text] {
				news = true
				p.options.Logger.Error("topology conflict", "object", c.Object.String(), "error", c.Text, "hint", c.Reason().Hint())
			}
		}
	}
	if !news && len(all) == len(old) {
		return
	}
	if len(all) == 0 && e.declared.current.Load() {
		p.options.Logger.Info("topology conflicts resolved")
	}
	p.conflicts.Store(&Conflicts{List: all, Holds: p.options.Topology.Holds(all)})
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// Declare creates an object, unless it exists. If the fault lies with the
// object and not with the connection, the error is a [*topology.ConflictError].
func (c *Connection) Declare(ctx context.Context, object topology.Object) error {
	arguments := func(a topology.Arguments) amqp.Table { return fillTable(amqp.Table{}, a.Table()) }
	err := c.call(ctx, func(ch *channel) (err error) {
		switch o := object.(type) {
		case topology.Exchange:
			err = ch.ExchangeDeclare(o.Name, o.Type, *o.Durable, o.AutoDelete, o.Internal, false, arguments(o.Arguments))
		case topology.Queue:
			_, err = ch.QueueDeclare(o.Name, *o.Durable, o.AutoDelete, false, false, arguments(o.Arguments))
		case topology.Binding:
			bind := ch.QueueBind
			if o.DestinationType == topology.ToExchange {
				bind = ch.ExchangeBind
			}
			err = bind(o.Destination, o.RoutingKey, o.Source, false, arguments(o.Arguments))
		}
		return err
	})
	refusal, _ := errors.AsType[*amqp.Error](err)
	refused := refusal != nil && refusal.Server && refusal.Code != amqp.ConnectionForced
	if !refused && !errors.Is(err, errNoReply) { // a queue without a majority may not answer
		return err
	}
	reason := brokerReason(message.TopologyConflict, err)
	if !refused || !refusal.Recover {
		c.link.Abort()
		c.cut = true
	}
	return &topology.ConflictError{Object: object, AMQPCode: reason.AMQPCode, Text: reason.Text}
}
