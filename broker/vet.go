package broker

import (
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// The broker refuses a message by closing its channel, and the good messages
// ahead of it are then enqueued but never confirmed. So a message unlike those
// before it is first probed: a stand-in is published in a transaction on a side
// channel and rolled back, which raises the real error and delivers nothing.
//
//  1. Only passes are remembered. A refusal covers just the messages in hand,
//     so none is refused for a fault that was repaired before it was accepted.
//  2. A stand-in has none of the caller's headers but CC and BCC, since some
//     exchange plugins act on them while routing, rollback or not.
//
// A passive declare would be simpler, but it passes internal and forbidden
// exchanges, and newer brokers want the configure permission for it.

// shape is all that the broker's checks depend on.
type shape struct {
	message.Destination
	userID string
	copies string // the CC and BCC keys
	size   int    // zero unless larger than any that has passed
}

// vetted remembers the shapes that one broker has passed.
type vetted struct {
	mu      sync.Mutex
	shapes  map[uint64]struct{}
	largest int
}

const maxVettedShapes = 1 << 16

var shapeSeed = maphash.MakeSeed()

func (s shape) hash() uint64 {
	s.size = 0
	return maphash.Comparable(shapeSeed, s)
}

func (v *vetted) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shapes, v.largest = nil, 0
}

func (v *vetted) remember(probes []*probe) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.shapes == nil || len(v.shapes) >= maxVettedShapes {
		v.shapes = map[uint64]struct{}{}
	}
	for _, p := range probes {
		v.shapes[p.hash()] = struct{}{}
		v.largest = max(v.largest, p.size)
	}
}

// probe stands in for the messages of one shape.
type probe struct {
	shape
	example  *message.Message
	messages []int
}

// probesFor returns a probe for each shape among messages that has not passed.
func (v *vetted) probesFor(messages []*message.Message) (probes []*probe) {
	v.mu.Lock()
	defer v.mu.Unlock()
	byShape := map[shape]*probe{}
	for i, m := range messages {
		s := shape{Destination: m.Destination, userID: m.Properties.UserID}
		if m.Exchange == "" {
			s.RoutingKey = "" // only topic exchanges have permissions by key
		} else if cc, bcc := m.Headers.Get("CC"), m.Headers.Get("BCC"); cc != nil || bcc != nil {
			s.copies = fmt.Sprintf("%q%q", cc, bcc)
		}
		if len(m.Body) > v.largest {
			s.size = len(m.Body)
		} else if _, passed := v.shapes[s.hash()]; passed {
			continue
		}
		if byShape[s] == nil {
			byShape[s] = &probe{shape: s, example: m}
			probes = append(probes, byShape[s])
		}
		byShape[s].messages = append(byShape[s].messages, i)
	}
	return probes
}

// Refusals holds the reasons for which messages cannot be published, by index.
type Refusals map[int]message.Reason

// Vet finds the messages that the broker would refuse. They must all be for
// one exchange. It calls meanwhile before each further round trip, if one was
// not enough. An Interruption means that the link is lost.
func (l *Link) Vet(messages []*message.Message, meanwhile func()) (Refusals, *Interruption) {
	refusals := Refusals{}
	why := l.sift(l.endpoint.vetted.probesFor(messages), refusals, meanwhile)
	for i, m := range messages {
		// Room for the frame itself, and for the ID and trace that are added.
		const added = 256
		size, limit := m.HeaderSize()+len(m.Trace.State)+added, l.conn.Config.FrameSize
		if size > limit && limit > 0 {
			refusals[i] = message.Reason{Code: message.InvalidMessage, Text: fmt.Sprintf(
				"headers and properties take about %d bytes, and the broker's frame_max is %d", size, limit)}
		}
	}
	return refusals, why
}

// sift tries probes together, and halves them until each refusal has an owner.
func (l *Link) sift(probes []*probe, refusals Refusals, meanwhile func()) *Interruption {
	if len(probes) == 0 {
		return nil
	}
	why := l.try(probes)
	switch {
	case why == nil:
		l.endpoint.vetted.remember(probes)
		return nil
	case why.Blame != SomeMessage:
		return why
	case len(probes) == 1 || coversExchange(why.Reason):
		for _, p := range probes {
			for _, i := range p.messages {
				refusals[i] = why.Reason
			}
		}
		return nil
	}
	meanwhile()
	half := len(probes) / 2
	if why := l.sift(probes[:half], refusals, meanwhile); why != nil {
		return why
	}
	return l.sift(probes[half:], refusals, meanwhile)
}

func coversExchange(r message.Reason) bool {
	return r.AMQPCode == amqp.NotFound ||
		(r.AMQPCode == amqp.AccessRefused && strings.Contains(r.Text, "exchange '") && !strings.Contains(r.Text, "topic '"))
}

func (l *Link) try(probes []*probe) *Interruption {
	if !l.probing.usable() {
		c, err := l.openChannel()
		if err == nil {
			err = c.Tx()
		}
		if err != nil {
			l.endpoint.pool.options.Logger.Warn("cannot open a second channel, in transaction mode", "address", l.endpoint.address, "error", err)
			return &Interruption{}
		}
		l.probing = c
	}
	c := l.probing
	l.socket.cork(true)
	largest := 0
	for _, p := range probes {
		standIn := amqp.Publishing{UserId: p.userID, Headers: amqp.Table{"x-recent-history-no-store": true}}
		for _, name := range [...]string{"CC", "BCC"} {
			if keys := p.example.Headers.Get(name); keys != nil && p.copies != "" {
				standIn.Headers[name] = fieldValue(keys)
			}
		}
		if p.size > largest {
			largest, standIn.Body = p.size, make([]byte, p.size)
		}
		if c.Publish(p.Exchange, p.RoutingKey, false, false, standIn) != nil {
			break // the rollback fails too
		}
	}
	l.socket.cork(false)
	switch err := c.TxRollback(); {
	case err == nil:
		return nil
	case c.IsClosed():
		return c.interruption()
	default:
		return &Interruption{}
	}
}
