package topology

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// ParseDefinitions reads one vhost's objects from a definitions file, which may
// have been exported for that vhost or for the whole broker. Users, policies and
// the rest cannot be declared over AMQP, and are passed over.
func ParseDefinitions(data []byte, vhost string) (Topology, error) {
	var t Topology
	if err := json.Unmarshal(data, &t); err != nil {
		return t, fmt.Errorf("is not a definitions file: %w", err)
	}
	elsewhere := func(in string) bool { return in != "" && in != vhost }
	t.Exchanges = slices.DeleteFunc(t.Exchanges, func(e Exchange) bool { return elsewhere(e.VHost) || e.Name == "" || isReserved(e.Name) })
	t.Queues = slices.DeleteFunc(t.Queues, func(q Queue) bool { return elsewhere(q.VHost) || isReserved(q.Name) })
	t.Bindings = slices.DeleteFunc(t.Bindings, func(b Binding) bool {
		return elsewhere(b.VHost) || b.Source == "" || (b.DestinationType != ToExchange && isReserved(b.Destination))
	})
	for i, q := range t.Queues {
		// The file describes queues that exist, so a missing type is the broker's
		// default and not ours. Some releases write the type as an Erlang module.
		t.Queues[i].Type = cmp.Or(q.Arguments.text(typeArgument), exportedTypes[q.Type], Classic)
	}
	if len(t.Objects()) == 0 {
		return t, fmt.Errorf("has no exchange, queue or binding in vhost %q", vhost)
	}
	return t, nil
}

var exportedTypes = map[string]string{
	Quorum: Quorum, "rabbit_quorum_queue": Quorum,
	Stream: Stream, "rabbit_stream_queue": Stream,
}
