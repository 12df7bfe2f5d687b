//go:build linux

package drill

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// Bounds that a gateway which kept anything per message or destination would exceed.
const (
	floodMemory = 256 << 20
	// floodChannels counts the whole broker's, so it leaves room for other drills.
	floodChannels = 400
)

func TestFloodToMissingExchange(t *testing.T) {
	d := newParallelDrill(t)
	doomed := load.Message{Exchange: d.own("missing"), RoutingKey: "k", MayDieOf: []string{"exchange_not_found"}}
	flood(d, load.Always(doomed), scale(3000, 100_000), func() {})
}

func TestFloodToFullQueue(t *testing.T) {
	// The queue is to get them all in the end, however often it has nacked.
	d := newParallelDrill(t, "--retry-max", "3s", "--retry-max-attempts", "1000")
	message := d.queue("full", nil)
	lift := d.limitQueue(message.Queue)
	flood(d, load.Always(message), scale(3000, 100_000), func() {
		d.awaitRise(0, "gateway_retries_total", "reason=nacked")
		// Ordering keys have to hold through the nacks too.
		other := d.queue("other", rig.Quorum())
		stop := d.mixedTraffic(other, load.Mixed(load.Always(other), 3, load.Always(message)))
		d.endure(scale(maxHoldUp/2, 2*maxHoldUp))
		stop()
		lift()
	})
}

// limitQueue makes a classic queue nack all but its first hundred messages.
func (d *drill) limitQueue(name string) (lift func()) {
	d.ctl("set_policy", name, "^"+name+"$", `{"max-length":100,"overflow":"reject-publish"}`)
	return func() { d.ctl("clear_policy", name) }
}

// TestFloodOfExchanges names an exchange of its own in each message. Every tenth exists.
func TestFloodOfExchanges(t *testing.T) {
	d := newParallelDrill(t)
	count, queue := scale(1000, 10_000), d.queue("main", rig.Quorum()).Queue
	name := func(n int) string { return d.own(strconv.Itoa(n)) }
	d.must(d.broker.WithChannel(d.patiently(), func(channel *amqp.Channel) (err error) {
		for n := 0; n < count && err == nil; n += 10 {
			err = errors.Join(
				channel.ExchangeDeclare(name(n), amqp.ExchangeFanout, true, false, false, false, nil),
				channel.QueueBind(queue, "", name(n), false, nil))
		}
		return err
	}))
	n := -1
	flood(d, func(history.Serial) load.Message {
		if n++; n%10 == 0 {
			return load.Message{Exchange: name(n), Queue: queue}
		}
		return load.Message{Exchange: name(n), MayDieOf: []string{"exchange_not_found"}}
	}, count, func() {})
}

func TestFloodOfRoutingKeys(t *testing.T) {
	d := newParallelDrill(t)
	count := scale(5000, 1_000_000)
	if series == rabbit.Series310 {
		count = min(count, 100_000) // The gateway's bounds do not depend on the broker.
	}
	message := d.exchange("fanout", amqp.ExchangeFanout, d.queue("main", nil))
	flood(d, func(serial history.Serial) load.Message {
		message.RoutingKey = "order." + strconv.Itoa(int(serial))
		return message
	}, count, func() {})
}

// flood publishes count messages at full speed, calls relieve, and sees them
// settle. Throughout, other traffic must flow and resources stay bounded.
func flood(d *drill, source load.Source, count int, relieve func()) {
	d.exactlyOnce = true
	memoryVerdict := d.startCapped(floodMemory)
	flowVerdict := d.bystander(d.queue("bystander", rig.Quorum()), maxHoldUp)
	d.must(d.client.Flood(d.patiently(), source, count))
	d.faults++
	d.expectFewChannels()
	relieve()
	d.awaitDrained()
	d.expectFewChannels()
	flowVerdict()
	memoryVerdict()
	d.finish()
}

func (d *drill) expectFewChannels() {
	d.t.Helper()
	channels, err := strconv.Atoi(strings.TrimSpace(d.ctl("eval", "length(rabbit_channel:list_local()).")))
	if d.must(err); channels > floodChannels {
		d.t.Errorf("the broker has %d channels, want at most %d", channels, floodChannels)
	}
}
