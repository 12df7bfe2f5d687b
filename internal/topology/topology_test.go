package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func parse(text string) (*Topology, error) {
	var t Topology
	if err := yaml.Unmarshal([]byte(text), &t); err != nil {
		return nil, err
	}
	return New("/", t)
}

func TestQueueTypeDefaults(t *testing.T) {
	for queue, want := range map[string]string{
		"":                                   Quorum,
		"type: stream":                       Stream,
		"arguments: {x-queue-type: classic}": Classic,
		"arguments: []":                      Quorum,
		"durable: false":                     Classic,
		"auto_delete: true":                  Classic,
		"arguments: {x-max-priority: 9}":     Classic,
	} {
		parsed, err := parse("queues: [{name: q, " + queue + "}]")
		if err != nil || parsed.Queues[0].Arguments.text(typeArgument) != want {
			t.Errorf("%q gives %+v, %v; want type %s", queue, parsed, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"queues: [{}]":                                       "needs a name",
		"exchanges: [{name: amq.topic}]":                     "amq.",
		"queues: [{name: q, vhost: other}]":                  `vhost "other"`,
		"queues: [{name: q}, {name: q, type: classic}]":      "twice",
		"queues: [{name: q, type: quorom}]":                  "must have type",
		"queues: [{name: q, arguments: {a: .nan}}]":          `argument "a"`,
		"queues: [{name: " + strings.Repeat("q", 256) + "}]": "255 bytes",
		"queues: [{name: q, arguments: [a]}]":                "of the form",
		"bindings: [{destination: q}]":                       "needs a source",

		"queues: [{name: q, type: quorum, arguments: {x-queue-type: classic}}]": "differs",
		"bindings: [{source: x, destination: q, destination_type: topic}]":      "destination_type",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error with %q", text, err, want)
		}
	}
}

func TestHoldsReachUpstreamAndNoFurther(t *testing.T) {
	topology, err := parse(`
exchanges:
  - {name: topic, type: topic}
  - {name: dead, type: fanout}
  - {name: loop, type: fanout}
  - {name: main, arguments: {alternate-exchange: loop}}
queues: [{name: exact}, {name: wild}, {name: dlq}, {name: mortal, arguments: {x-dead-letter-exchange: dead}}, {name: looped}]
bindings:
  - {source: topic, destination: exact, routing_key: a.b}
  - {source: amq.direct, destination: exact, routing_key: "#"}
  - {source: topic, destination: wild, routing_key: a.*}
  - {source: undeclared, destination: wild, routing_key: k}
  - {source: dead, destination: dlq}
  - {source: loop, destination: looped}
  - {source: loop, destination: main, destination_type: exchange}
`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		object Object
		want   string
	}{
		{Queue{Name: "exact"}, "/exact amq.direct/# topic/a.b"},
		{Queue{Name: "wild"}, "/wild topic undeclared"},
		{Queue{Name: "dlq"}, "/dlq /mortal dead"},
		{Queue{Name: "looped"}, "/looped loop main"},
		{Exchange{Name: "topic"}, "topic"},
		{topology.Bindings[0], "topic/a.b"},
	} {
		var held []string
		for scope := range topology.Holds([]*ConflictError{{Object: c.object}}) {
			if scope.WholeExchange {
				held = append(held, scope.Exchange)
			} else {
				held = append(held, scope.Exchange+"/"+scope.RoutingKey)
			}
		}
		if slices.Sort(held); strings.Join(held, " ") != c.want {
			t.Errorf("%s holds %q, want %s", c.object, held, c.want)
		}
	}
}

const exported = `{"users":[],"exchanges":[{"name":"amq.topic","vhost":"/"},{"name":"x","vhost":"/","type":"topic","arguments":[]}],
"queues":[{"name":"old","vhost":"/","durable":true,"arguments":{"x-message-ttl":60000,"n":[1.5,{"a":null}]}},
{"name":"new","type":"rabbit_quorum_queue"},{"name":"far","vhost":"other"}],
"bindings":[{"source":"x","vhost":"/","destination":"old","destination_type":"queue","routing_key":"#"}]}`

func TestDefinitionsDescribeWhatExists(t *testing.T) {
	part, err := ParseDefinitions([]byte(exported), "/")
	if err != nil {
		t.Fatal(err)
	}
	old := part.Queues[0]
	got := fmt.Sprintf("%v %s %T %s", part.Objects(), old.Type, old.Arguments["x-message-ttl"], part.Queues[1].Type)
	if want := `[exchange "x" queue "old" queue "new" binding "#" from exchange "x" to queue "old"] classic message.Int quorum`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := ParseDefinitions([]byte(`{"queues":[{"name":"q","vhost":"other"}]}`), "/"); err == nil {
		t.Error("a file with nothing for the vhost is accepted")
	}
}

// FuzzDefinitions checks that whatever is accepted can be declared and walked.
func FuzzDefinitions(f *testing.F) {
	f.Add([]byte(exported))
	f.Fuzz(func(t *testing.T, data []byte) {
		part, err := ParseDefinitions(data, "/")
		if err != nil {
			return
		}
		topology, err := New("/", part)
		if err != nil {
			return
		}
		for _, q := range topology.Queues {
			if q.Durable == nil || q.Arguments.text(typeArgument) == "" {
				t.Errorf("%s lacks its defaults", q)
			}
		}
		for _, o := range topology.Objects() {
			if len(topology.Holds([]*ConflictError{{Object: o}})) == 0 {
				t.Errorf("a conflict over %s holds nothing", o)
			}
		}
	})
}
