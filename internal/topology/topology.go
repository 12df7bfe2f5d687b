// Package topology models the exchanges, queues and bindings that the gateway
// declares, and works out which destinations depend on each. Its field names
// are those of RabbitMQ's definitions export.
package topology

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"spoolgate/internal/message"
)

// Topology is what must exist in the vhost before anything is published.
type Topology struct {
	Exchanges []Exchange `json:"exchanges"`
	Queues    []Queue    `json:"queues"`
	Bindings  []Binding  `json:"bindings"`
}

// Object is an Exchange, a Queue or a Binding. It prints as its kind and name.
type Object interface {
	fmt.Stringer
	check() error
}

// Exchange is durable and direct unless it says otherwise.
type Exchange struct {
	VHost      string    `json:"vhost"       yaml:"vhost"`
	Name       string    `json:"name"        yaml:"name"`
	Type       string    `json:"type"        yaml:"type"`
	Durable    *bool     `json:"durable"     yaml:"durable"`
	AutoDelete bool      `json:"auto_delete" yaml:"auto_delete"`
	Internal   bool      `json:"internal"    yaml:"internal"`
	Arguments  Arguments `json:"arguments"   yaml:"arguments"`
}

// Queue is durable and a quorum queue unless it says otherwise.
type Queue struct {
	VHost      string    `json:"vhost"       yaml:"vhost"`
	Name       string    `json:"name"        yaml:"name"`
	Type       string    `json:"type"        yaml:"type"`
	Durable    *bool     `json:"durable"     yaml:"durable"`
	AutoDelete bool      `json:"auto_delete" yaml:"auto_delete"`
	Arguments  Arguments `json:"arguments"   yaml:"arguments"`
}

// Binding leads to a queue unless it says otherwise.
type Binding struct {
	VHost           string    `json:"vhost"            yaml:"vhost"`
	Source          string    `json:"source"           yaml:"source"`
	Destination     string    `json:"destination"      yaml:"destination"`
	DestinationType string    `json:"destination_type" yaml:"destination_type"`
	RoutingKey      string    `json:"routing_key"      yaml:"routing_key"`
	Arguments       Arguments `json:"arguments"        yaml:"arguments"`
}

// The types of queue, and of a binding's destination.
const (
	Quorum  = "quorum"
	Classic = "classic"
	Stream  = "stream"

	ToQueue    = "queue"
	ToExchange = "exchange"
)

func (e Exchange) String() string { return fmt.Sprintf("exchange %q", e.Name) }
func (q Queue) String() string    { return fmt.Sprintf("queue %q", q.Name) }
func (b Binding) String() string {
	return fmt.Sprintf("binding %q from exchange %q to %s %q", b.RoutingKey, b.Source, b.DestinationType, b.Destination)
}

// Joins reports whether o is at either end of the binding.
func (b Binding) Joins(o Object) bool {
	n, ok := nodeOf(o)
	return ok && (n == b.from() || n == b.to())
}

// Objects lists everything in an order in which it can be declared.
func (t *Topology) Objects() (objects []Object) {
	for _, e := range t.Exchanges {
		objects = append(objects, e)
	}
	for _, q := range t.Queues {
		objects = append(objects, q)
	}
	for _, b := range t.Bindings {
		objects = append(objects, b)
	}
	return objects
}

// New joins parts into one topology for a vhost, with the defaults filled in.
func New(vhost string, parts ...Topology) (*Topology, error) {
	t := new(Topology)
	var elsewhere error
	place := func(o Object, in string) {
		if in != "" && in != vhost {
			elsewhere = fmt.Errorf("%s is in vhost %q, and the gateway serves %q", o, in, vhost)
		}
	}
	for _, part := range parts {
		for _, e := range part.Exchanges {
			place(e, e.VHost)
			t.Exchanges = append(t.Exchanges, e.withDefaults())
		}
		for _, q := range part.Queues {
			place(q, q.VHost)
			t.Queues = append(t.Queues, q.WithDefaults())
		}
		for _, b := range part.Bindings {
			b.DestinationType = cmp.Or(b.DestinationType, ToQueue)
			place(b, b.VHost)
			t.Bindings = append(t.Bindings, b)
		}
	}
	return t, cmp.Or(elsewhere, t.check())
}

// Redefine puts q in the place of any queue of its name.
func (t *Topology) Redefine(q Queue) {
	for i := range t.Queues {
		if t.Queues[i].Name == q.Name {
			t.Queues[i] = q
		}
	}
}

func (e Exchange) withDefaults() Exchange {
	e.VHost, e.Type, e.Durable = "", cmp.Or(e.Type, "direct"), cmp.Or(e.Durable, new(true))
	return e
}

// WithDefaults returns the queue as it is declared, with its type among its
// arguments.
func (q Queue) WithDefaults() Queue {
	q.VHost, q.Durable = "", cmp.Or(q.Durable, new(true))
	usual := Quorum
	if !*q.Durable || q.AutoDelete || q.Arguments["x-max-priority"] != nil {
		usual = Classic // a quorum queue can be none of these
	}
	q.Type = cmp.Or(q.Type, q.Arguments.text(typeArgument), usual)
	if q.Arguments[typeArgument] == nil {
		q.Arguments = q.Arguments.with(typeArgument, message.String(q.Type))
	}
	return q
}

func (t *Topology) check() error {
	seen := map[node]Object{}
	for _, o := range t.Objects() {
		if err := o.check(); err != nil {
			return fmt.Errorf("%s %w", o, err)
		}
		if n, ok := nodeOf(o); ok {
			if earlier := seen[n]; earlier != nil && !reflect.DeepEqual(earlier, o) {
				return fmt.Errorf("%s is defined twice, and differently", o)
			}
			seen[n] = o
		}
	}
	return nil
}

// MaxNameBytes is the length of an AMQP short string.
const MaxNameBytes = 255

var errTooLong = fmt.Errorf("has a name, type or key of over %d bytes", MaxNameBytes)

func checkLengths(texts ...string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return len(text) > MaxNameBytes }) {
		return errTooLong
	}
	return nil
}

func isReserved(name string) bool { return strings.HasPrefix(name, "amq.") }

func checkName(name string) error {
	if name == "" || isReserved(name) {
		return errors.New(`needs a name, which must not begin with "amq."; the broker's own exchanges can be bound without declaring them`)
	}
	return checkLengths(name)
}

func (e Exchange) check() error { return cmp.Or(checkName(e.Name), checkLengths(e.Type)) }

func (q Queue) check() error {
	if q.Arguments.text(typeArgument) != q.Type {
		return fmt.Errorf("has type %s, and an %s that differs", q.Type, typeArgument)
	}
	if !slices.Contains([]string{Quorum, Classic, Stream}, q.Type) {
		return errors.New("must have type quorum, classic or stream")
	}
	return checkName(q.Name)
}

func (b Binding) check() error {
	switch {
	case b.Source == "" || b.Destination == "":
		return errors.New("needs a source and a destination; every queue is bound to the default exchange already")
	case b.DestinationType != ToQueue && b.DestinationType != ToExchange:
		return errors.New("must have destination_type queue or exchange")
	default:
		return checkLengths(b.Source, b.Destination, b.RoutingKey)
	}
}
