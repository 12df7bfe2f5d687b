package topology

import (
	"fmt"
	"slices"
	"strings"

	"spoolgate/internal/message"
)

// ConflictError is the broker's refusal to declare an object.
type ConflictError struct {
	Object Object
	// AMQPCode and Text are the broker's. Those of a 406 name the argument that differs.
	AMQPCode int
	Text     string
}

func (c *ConflictError) Error() string {
	return fmt.Sprintf("%s cannot be declared: %s", c.Object, c.Text)
}

// Reason is for the messages that wait on the conflict.
func (c *ConflictError) Reason() message.Reason {
	return message.Reason{Code: message.TopologyConflict, AMQPCode: c.AMQPCode, Text: c.Error()}
}

// Scope is a destination, or every destination of an exchange.
type Scope struct {
	message.Destination
	WholeExchange bool
}

func wholeExchange(name string) Scope {
	return Scope{Destination: message.Destination{Exchange: name}, WholeExchange: true}
}

// Holds are the scopes that must not be published to, and why.
type Holds map[Scope]message.Reason

// Cover reports whether d is held.
func (h Holds) Cover(d message.Destination) bool {
	return h[Scope{Destination: d}].Code != "" || h[wholeExchange(d.Exchange)].Code != ""
}

// node is an exchange or a queue.
type node struct{ kind, name string }

func nodeOf(o Object) (node, bool) {
	switch o := o.(type) {
	case Exchange:
		return node{ToExchange, o.Name}, true
	case Queue:
		return node{ToQueue, o.Name}, true
	default:
		return node{}, false
	}
}

func (b Binding) from() node { return node{ToExchange, b.Source} }
func (b Binding) to() node   { return node{b.DestinationType, b.Destination} }

// Holds returns every scope from which a message could reach an object in
// conflict: through bindings, alternate exchanges or dead-lettering.
func (t *Topology) Holds(conflicts []*ConflictError) Holds {
	holds := Holds{}
	for _, c := range conflicts {
		w := upstreamWalk{t, c.Reason(), holds, map[node]bool{}}
		if n, ok := nodeOf(c.Object); ok {
			w.holdAll(n)
		} else {
			w.holdBound(c.Object.(Binding))
		}
	}
	return holds
}

// upstreamWalk follows routes backwards from one conflict.
type upstreamWalk struct {
	*Topology
	reason  message.Reason
	holds   Holds
	visited map[node]bool
}

func (w upstreamWalk) hold(scope Scope) {
	if _, held := w.holds[scope]; !held {
		w.holds[scope] = w.reason
	}
}

func (w upstreamWalk) holdAll(n node) {
	if n.kind == ToQueue {
		w.hold(Scope{Destination: message.Destination{RoutingKey: n.name}})
	} else {
		w.hold(wholeExchange(n.name))
	}
	w.holdFeeders(n)
}

// holdBound holds only the binding's own key, if no other can match it.
func (w upstreamWalk) holdBound(b Binding) {
	i := slices.IndexFunc(w.Exchanges, func(e Exchange) bool { return e.Name == b.Source })
	kind := strings.TrimPrefix(b.Source, "amq.") // the broker's own are named for their types
	if i >= 0 {
		kind = w.Exchanges[i].Type
	} else if !isReserved(b.Source) {
		kind = "unknown"
	}
	if kind == "direct" || (kind == "topic" && !strings.ContainsAny(b.RoutingKey, "*#")) {
		w.hold(Scope{Destination: message.Destination{Exchange: b.Source, RoutingKey: b.RoutingKey}})
	} else {
		w.hold(wholeExchange(b.Source))
	}
	w.holdFeeders(b.from())
}

// holdFeeders holds whatever passes messages on to n.
func (w upstreamWalk) holdFeeders(n node) {
	if w.visited[n] {
		return
	}
	w.visited[n] = true
	for _, b := range w.Bindings {
		if b.to() == n {
			w.holdBound(b)
		}
	}
	for _, e := range w.Exchanges {
		if n == (node{ToExchange, e.Arguments.text("alternate-exchange")}) {
			w.holdAll(node{ToExchange, e.Name})
		}
	}
	for _, q := range w.Queues {
		if target, ok := q.deadLetterTarget(); ok && target == n {
			w.holdAll(node{ToQueue, q.Name})
		}
	}
}

func (q Queue) deadLetterTarget() (node, bool) {
	exchange, ok := q.Arguments["x-dead-letter-exchange"].(message.String)
	if exchange == "" {
		return node{ToQueue, q.Arguments.text("x-dead-letter-routing-key")}, ok
	}
	return node{ToExchange, string(exchange)}, ok
}
