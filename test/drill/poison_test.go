//go:build linux

package drill

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

type fields = map[string]any

// poison is a message that makes RabbitMQ close a channel or a connection, or
// crash a queue.
type poison struct {
	name string
	// only names the one series on which it does.
	only rabbit.Series
	// code is the broker's reply, where the gateway cannot foresee it.
	code int
	// spoil turns a good message into this one.
	spoil func(*load.Message)
}

// The limits of the broker that is poisoned, lower than the gateway's own.
var strictLimits = []string{"max_message_size = 1048576", "frame_max = 16384"}

func poisons(d *drill) []poison {
	to := func(exchange, key string) func(*load.Message) {
		return func(m *load.Message) { m.Exchange, m.RoutingKey = exchange, key }
	}
	header := func(name string, value any) func(*load.Message) {
		return func(m *load.Message) { m.Headers = fields{name: value} }
	}
	property := func(name string, value any) func(*load.Message) {
		return func(m *load.Message) { m.Properties = fields{name: value} }
	}
	unroutable := func(value any) func(*load.Message) {
		return func(m *load.Message) { m.Exchange, m.Headers = "amq.direct", fields{"h": value} }
	}
	nested := fields{}
	for range 40 {
		nested = fields{"n": nested}
	}
	return []poison{
		{name: "missing exchange", code: amqp.NotFound, spoil: to("missing", "k")},
		{name: "internal exchange", code: amqp.AccessRefused, spoil: to("amq.rabbitmq.trace", "k")},
		{name: "no write permission", code: amqp.AccessRefused, spoil: to("amq.fanout", "k")},
		{name: "no topic permission", code: amqp.AccessRefused, spoil: to(d.own("topic"), "secret")},
		{name: "no topic permission for CC", only: rabbit.Series42, code: amqp.AccessRefused, spoil: header("CC", []string{"secret"})},
		{name: "another's user_id", spoil: property("user_id", "guest")},
		{name: "expiration not a number", spoil: property("expiration", "soon")},
		{name: "expiration negative", spoil: property("expiration", -1)},
		{name: "expiration too long", spoil: property("expiration", 315360000001)},
		{name: "CC not an array", spoil: header("CC", "k")},
		{name: "BCC not an array", spoil: header("BCC", "k")},
		{name: "body over the broker's limit", code: amqp.PreconditionFailed, spoil: func(m *load.Message) { m.Size = 2 << 20 }},
		{name: "direct reply_to", spoil: property("reply_to", "amq.rabbitmq.reply-to")},
		{name: "delivery_mode 3", only: rabbit.Series310, spoil: property("delivery_mode", 3)},
		{name: "headers over frame_max", spoil: header("h", strings.Repeat("x", 32<<10))},
		{name: "long short string", spoil: property("type", strings.Repeat("é", math.MaxUint8/2+1))},
		{name: "long header name", spoil: header(strings.Repeat("h", math.MaxUint8+1), 1)},
		{name: "returned and deeply nested", spoil: unroutable(nested)},
		{name: "returned with many values", spoil: unroutable(make([]bool, 9000))},
		{name: "infinite header", spoil: header("h", json.Number("1e999"))},
		{name: "missing exchange with a long non-ASCII name", spoil: to(strings.Repeat("é", 127), "k")},
		{name: "integer stream filter", only: rabbit.Series42, spoil: func(m *load.Message) {
			m.Exchange, m.RoutingKey, m.Headers = "", "stream", fields{"x-stream-filter-value": 1}
		}},
		{name: "malformed reply-to key", only: rabbit.Series310, spoil: to("", "amq.rabbitmq.reply-to.X.Y")},
		{name: "malformed x-death", only: rabbit.Series310, spoil: header("x-death", []int{1})},
	}
}

func TestPoison(t *testing.T) {
	takeTurn(t)
	d := newDrill(t, rabbit.New(t, rabbit.Options{Series: series, Config: strictLimits}))
	d.exactlyOnce, d.tolerated = true, []string{"invalid_request"}
	direct := d.queue("main", rig.Quorum())
	good := d.exchange("topic", amqp.ExchangeTopic, direct)
	d.must(d.broker.DeclareQueue(d.patiently(), "stream", amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeStream}))
	user := d.login(`^(?!amq\.fanout$)`)
	d.ctl("set_topic_permissions", user, good.Exchange, "^(?!secret$)", ".*")
	proxy := d.proxy()
	d.start()

	// The broker knows no exchange by this name, so the gateway must translate it.
	direct.Exchange = "amq.default"
	d.must(d.client.Deliver(d.patiently(), direct))

	var stored []poison
	for _, p := range poisons(d) {
		if !strings.HasPrefix(d.node.Version, string(p.only)) {
			continue
		}
		began := time.Now()
		if serial, accepted := d.hide(p, good); accepted {
			stored = append(stored, p)
			if took := d.awaitRecovery(began, good); took > maxHoldUp {
				t.Errorf("%s: the next good message took %v, want at most %v", p.name, took, maxHoldUp)
			}
			d.expectFailure(p, serial)
		}
	}
	d.expectSteadyConnections(proxy, good)

	// Again, all at once, for a gateway that starts with them in its spool.
	d.must(d.gateway.AwaitDrained(d.patiently()))
	proxy.Set(fault.Cut)
	d.awaitBrokerState(proxy.Addr(), "down")
	serials := make([]history.Serial, len(stored))
	for i, p := range stored {
		serials[i], _ = d.hide(p, good)
	}
	d.must(d.gateway.Stop(d.patiently()))
	proxy.Set(fault.Healthy)
	d.start()
	for i, p := range stored {
		d.expectFailure(p, serials[i])
	}
	d.expectSteadyConnections(proxy, good)
	d.finish()
}

// hide publishes p in the middle of a batch of good messages. If intake refuses
// the batch, that must be for p alone.
func (d *drill) hide(p poison, good load.Message) (serial history.Serial, accepted bool) {
	d.t.Helper()
	const crowd = 1000
	bad := good
	bad.Queue, bad.MayDieOf = "", []string{"exchange_not_found", "access_refused", "invalid_message"}
	p.spoil(&bad)
	serial = history.Serial(d.client.History.Len() + crowd/2)
	_, err := d.client.Publish(d.patiently(), load.Call{Route: load.Array, Count: crowd + 1, Source: func(s history.Serial) load.Message {
		if s == serial {
			return bad
		}
		return good
	}})
	d.faults++
	refusal, refused := errors.AsType[*load.ProblemError](err)
	if !refused {
		d.must(err)
		return serial, true
	}
	blamesAnother := func(e rig.FieldError) bool { return !strings.HasPrefix(e.Pointer, fmt.Sprintf("/%d/", crowd/2)) }
	if refusal.Status != http.StatusBadRequest || len(refusal.Errors) == 0 || slices.ContainsFunc(refusal.Errors, blamesAnother) {
		d.t.Errorf("%s: the refusal does not single it out: %+v", p.name, refusal.Problem)
	}
	return serial, false
}

func (d *drill) expectFailure(p poison, serial history.Serial) {
	d.t.Helper()
	status, err := d.client.Await(d.patiently(), serial)
	d.must(err)
	if status.Status != rig.Failed || status.Reason.Text == "" || (p.code != 0 && status.Reason.AMQPCode != p.code) {
		d.t.Errorf("%s: the status is %+v, want failed with the broker's reason", p.name, status)
	}
}

// expectSteadyConnections waits for two seconds of traffic in which the gateway
// does not dial. It may first replace the connections that it has lost.
func (d *drill) expectSteadyConnections(proxy *fault.Proxy, good load.Message) {
	d.t.Helper()
	stop := d.traffic(load.Always(good))
	defer stop()
	for range 3 {
		dials := proxy.Dials()
		if d.endure(2 * time.Second); proxy.Dials() == dials {
			return
		}
	}
	d.t.Errorf("the gateway keeps reconnecting: %d dials so far", proxy.Dials())
}
