//go:build linux

package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const (
	// maxHoldUp is the promised limit on how long one bad message or stuck
	// destination delays the others.
	maxHoldUp = 5 * time.Second
	// minAccepted is the least traffic that makes a drill worth believing.
	minAccepted = 500
)

// patience bounds each wait that no promise puts a time on.
var patience = scale(90*time.Second, 4*time.Minute)

// drill is one gateway with its spool, its queues and the history of its
// clients. Its methods are for the test's own goroutine, and fail the test.
type drill struct {
	figure

	t       *testing.T
	node    *rabbit.Node
	broker  rig.Broker
	gateway *rig.Gateway
	peers   []*rig.Gateway // the other replicas, if any
	client  *load.Client
	queues  []string

	// rate is the messages a second of the background traffic.
	rate int
	// exactlyOnce is set where the fault gives no cause for a duplicate.
	exactlyOnce bool
	// tolerated lists the error codes with which a publish may be answered.
	tolerated []string

	// mixed is set once the traffic uses every feature, and blockage is the key that it leaves blocked.
	mixed    bool
	blockage load.Blockage

	background []func()
}

// newDrill prepares a gateway for node, with further flags, and does not start it.
func newDrill(t *testing.T, node *rabbit.Node, flags ...string) *drill {
	t.Helper()
	gateway := rig.NewStopped(t, rig.Options{Binary: obtain(t, sharedBinaries).usual, AMQPURLs: []string{node.URL()}, Args: flags})
	d := &drill{
		figure:  figure{name: strings.TrimPrefix(t.Name(), "Test"), version: node.Version},
		t:       t,
		node:    node,
		broker:  rig.Broker{URL: node.URL()},
		gateway: gateway,
		client:  load.NewClient(gateway.Client),
		rate:    scale(400, 1200),
	}
	t.Cleanup(d.stopBackground)
	return d
}

// newParallelDrill is newDrill for a fault that leaves the broker fit to share.
func newParallelDrill(t *testing.T, flags ...string) *drill {
	t.Helper()
	takeTurn(t)
	return newDrill(t, obtain(t, sharedNode), flags...)
}

func (d *drill) must(err error) {
	d.t.Helper()
	rig.Must(d.t, err)
}

// patiently returns a context for one step.
func (d *drill) patiently() context.Context {
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	d.t.Cleanup(cancel)
	return ctx
}

func (d *drill) eventually(check func() error) {
	d.t.Helper()
	rig.Eventually(d.t, patience, check)
}

func (d *drill) start() {
	d.t.Helper()
	d.must(d.gateway.Start(d.patiently()))
}

func (d *drill) ctl(args ...string) string {
	d.t.Helper()
	output, err := d.node.Ctl(d.patiently(), args...)
	d.must(err)
	return output
}

// own returns a name that no other drill on the broker uses.
func (d *drill) own(name string) string {
	return strings.ReplaceAll(d.name, "/", "-") + "-" + name
}

// queue declares a queue that the check will empty, and returns a message for it.
func (d *drill) queue(name string, args amqp.Table) load.Message {
	d.t.Helper()
	name = d.own(name)
	d.must(d.broker.DeclareQueue(d.patiently(), name, args))
	d.queues = append(d.queues, name)
	return load.Message{RoutingKey: name, Queue: name}
}

// exchange declares an exchange that routes everything to the queue of message,
// and returns that message readdressed.
func (d *drill) exchange(name, kind string, message load.Message) load.Message {
	d.t.Helper()
	message.Exchange = d.own(name)
	d.must(d.broker.DeclareExchange(d.patiently(), message.Exchange, kind))
	d.must(d.broker.Bind(d.patiently(), message.Queue, message.Exchange, "#"))
	return message
}

// proxy makes the gateway reach its broker, under the login it has, only through a new proxy.
func (d *drill) proxy() *fault.Proxy {
	d.t.Helper()
	proxy := fault.NewProxy(d.t, d.node.Address())
	d.gateway.AMQPURLs[0] = strings.Replace(d.gateway.AMQPURLs[0], d.node.Address(), proxy.Addr(), 1)
	return proxy
}

func amqpURL(user, password, address, vhost string) string {
	return fmt.Sprintf("amqp://%s:%s@%s/%s", user, password, address, vhost)
}

// inBackground runs job until stop is called or the drill ends. Once ctx has
// ended, the job must return.
func (d *drill) inBackground(job func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	running.Go(func() { job(ctx) })
	stop = func() { cancel(); running.Wait() }
	d.background = append(d.background, stop)
	return stop
}

func (d *drill) stopBackground() {
	for _, stop := range d.background {
		stop()
	}
}

// finish ends the drill and fails it unless every promise was kept.
func (d *drill) finish() {
	d.t.Helper()
	verdict := d.judge()
	if err := verdict.Err(); err != nil {
		d.t.Error(err)
	}
	if d.faults == 0 {
		d.t.Error("the drill's fault never occurred")
	}
	if d.mixed {
		d.expectEveryFeature(verdict)
	}
	for code, count := range d.client.Problems() {
		if !slices.Contains(d.tolerated, code) {
			d.t.Errorf("%d publishes were answered with %q", count, code)
		}
	}
	d.accepted, d.duplicates, d.flagged = verdict.Accepted, d.duplicates+verdict.Duplicates, verdict.Flagged
	d.lost = verdict.Findings[history.Lost].Count
	figures.add(d.figure)
}

// judge completes the history, stops the gateways and checks it.
func (d *drill) judge() history.Verdict {
	d.t.Helper()
	d.completeHistory()
	for _, gateway := range d.replicas() {
		d.must(gateway.Stop(d.patiently()))
	}
	return d.client.History.Check(history.Demands{MinAccepted: minAccepted, ExactlyOnce: d.exactlyOnce})
}

// completeHistory ends the traffic, lets the spools drain, and records how each message fared.
func (d *drill) completeHistory() {
	d.t.Helper()
	d.stopBackground()
	d.awaitDrained()
	d.liftBlockage()
	for _, queue := range d.queues {
		d.must(d.client.Drain(d.patiently(), d.broker, queue))
	}
	d.must(d.client.ReadAll(d.patiently()))
}

func (d *drill) replicas() []*rig.Gateway { return append([]*rig.Gateway{d.gateway}, d.peers...) }
