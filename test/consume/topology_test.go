package consume

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/fault"
	"spoolgate/test/rig"
)

const shop = `
topology:
  exchanges:
    - {name: orders, type: topic, arguments: {alternate-exchange: strays}}
    - {name: strays, type: fanout}
    - {name: expired, type: fanout}
    - {name: audit, type: headers, internal: true}
  queues:
    - {name: billing}
    - {name: strays}
    - {name: expired}
    - {name: audit, type: classic}
    - {name: brief, arguments: {x-message-ttl: 1, x-dead-letter-exchange: expired}}
  bindings:
    - {source: orders, destination: billing, routing_key: "order.#"}
    - {source: orders, destination: audit, destination_type: exchange, routing_key: "order.#"}
    - {source: audit, destination: audit, arguments: {x-match: all, level: 2}}
    - {source: strays, destination: strays}
    - {source: expired, destination: expired}
`

// checkShop proves each object of the topology by the route that a message takes.
func checkShop(v *vhost, g gateway) {
	v.t.Helper()
	g.deliver(`{"exchange":"orders","routing_key":"order.created","body":"audited","headers":{"level":2}}`)
	g.deliver(envelope("orders", "order.paid", "plain"))
	g.deliver(envelope("orders", "mistyped", "stray"))
	g.deliver(envelope("", "brief", "late"))
	for queue, want := range map[string]string{"audit": "audited", "strays": "stray", "expired": "late"} {
		equal(v.t, "the message in "+queue, string(v.take(queue, 1)[0].Body), want)
	}
	v.take("billing", 2)
	// Declaring them again fails unless they are as described.
	v.queue("billing", rig.Quorum())
	rig.Must(v.t, v.DeclareExchange(v.t.Context(), "strays", "fanout"))
	equal(v.t, "the problems", fmt.Sprint(g.overview().Problems), "[]")
}

func TestTopologyFromConfigAndFromDefinitions(t *testing.T) {
	t.Parallel()
	v := newVHost(t)
	g := v.start(shop)
	checkShop(v, g)
	g.Kill()

	whole, own := v.manage(http.MethodGet, "definitions", ""), v.manage(http.MethodGet, "definitions/"+v.name, "")
	v.manage(http.MethodDelete, "vhosts/"+v.name, "")
	v.manage(http.MethodPut, "vhosts/"+v.name, "{}")
	// The first export fills an empty vhost, and the second agrees with it.
	for _, exported := range [][]byte{whole, own} {
		g := v.start("topology: {definitions: " + writeFile(t, string(exported)) + "}")
		checkShop(v, g)
		g.Kill()
	}
}

func TestTopologyIsDeclaredBeforePublishingOnEveryConnect(t *testing.T) {
	t.Parallel()
	v := newVHost(t)
	link := fault.NewProxy(t, node.Address())
	g := v.prepare(`topology: {exchanges: [{name: x}], queues: [{name: q}], bindings: [{source: x, destination: q, routing_key: k}]}`)
	g.AMQPURLs = []string{strings.Replace(v.URL, node.Address(), link.Addr(), 1)}
	rig.Must(t, g.Start(t.Context()))
	g.deliver(envelope("x", "k", "first"))

	link.Set(fault.Cut)
	g.awaitMetric(1, "gateway_broker_state", "state=down")
	v.manage(http.MethodDelete, "exchanges/"+v.name+"/x", "")
	v.manage(http.MethodDelete, "queues/"+v.name+"/q", "")
	id := g.accept(envelope("x", "k", "second"))
	link.Set(fault.Healthy)
	status, err := g.Status(t.Context(), id, patience)
	rig.Must(t, err)
	equal(t, "the status", status.Status, rig.Acked)
	v.take("q", 1)
}

func TestTopologyConflictHoldsWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	v := newVHost(t)
	v.queue("clash", amqp.Table{"x-queue-type": "quorum", "x-max-length": 5})
	v.put("clash", texts("older")...)
	rig.Must(t, v.DeclareExchange(t.Context(), "wrong", "fanout"))

	// They are accepted beforehand, so that they are due in the first window.
	g := v.prepare(`
topology:
  exchanges: [{name: wrong, type: topic}, {name: x}, {name: odd, type: x-unheard-of}, {name: front, type: fanout}]
  queues: [{name: clash, arguments: {x-max-length: 9}}, {name: fine}]
  bindings:
    - {source: wrong, destination: fine, routing_key: "#"}
    - {source: x, destination: clash, routing_key: held}
    - {source: x, destination: fine, routing_key: free}
    - {source: front, destination: x, destination_type: exchange}
`)
	nowhere, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	g.AMQPURLs = []string{strings.Replace(v.URL, node.Address(), nowhere, 1)}
	rig.Must(t, g.Start(t.Context()))
	held := map[string][]string{
		g.accept(envelope("", "clash", "m")):     {`queue "clash"`, "x-max-length"},
		g.accept(envelope("x", "held", "m")):     {`queue "clash"`, "x-max-length"},
		g.accept(envelope("front", "held", "m")): {`queue "clash"`, "x-max-length"},
		g.accept(envelope("wrong", "any", "m")):  {`exchange "wrong"`, "'type'"},
	}
	g.AMQPURLs = []string{v.URL}
	rig.Must(t, g.Restart(t.Context()))

	g.deliver(envelope("x", "free", "m"))
	for id, words := range held {
		status, err := g.Status(t.Context(), id, 0)
		rig.Must(t, err)
		if status.Final() || status.Attempts > 0 || status.Reason.Code != "topology_conflict" || !containsAll(status.Reason.Text, words...) {
			t.Errorf("the status is %+v, want it pending and naming %q", status, words)
		}
		g.awaitProblem(words...)
	}
	g.awaitProblem(`exchange "odd"`, "x-unheard-of")
	g.awaitMetric(3, "gateway_topology_conflicts")
	equal(t, "the message that was there", string(v.take("clash", 1)[0].Body), "older")

	v.manage(http.MethodDelete, "exchanges/"+v.name+"/wrong", "")
	v.manage(http.MethodDelete, "queues/"+v.name+"/clash", "")
	for id := range held {
		status, err := g.Status(t.Context(), id, patience)
		rig.Must(t, err)
		equal(t, "the status after the repair", fmt.Sprint(status.Status, status.Attempts), "acked1")
	}
	v.take("clash", 3)
	equal(t, "the number of conflicts logged", strings.Count(g.Logs(), `"msg":"topology conflict"`), 3)
}
