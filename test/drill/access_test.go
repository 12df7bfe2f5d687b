//go:build linux

package drill

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

const password = "correct-horse-battery"

// login gives the gateway a user of its own, who may publish to the exchanges
// that match writable, and returns that user's name.
func (d *drill) login(writable string) string {
	d.t.Helper()
	user := d.own("user")
	d.ctl("add_user", user, password)
	d.ctl("set_permissions", user, "^$", writable, "^$")
	d.gateway.AMQPURLs = []string{amqpURL(user, password, d.node.Address(), "")}
	return user
}

func TestExchangeDeleted(t *testing.T) {
	d := newParallelDrill(t)
	queue := d.queue("victim", rig.Quorum())
	victim := d.exchange("victim", amqp.ExchangeTopic, queue)
	remove := func() {
		d.must(d.broker.WithChannel(d.patiently(), func(channel *amqp.Channel) error {
			return channel.ExchangeDelete(victim.Exchange, false, false)
		}))
	}
	restore := func() { d.exchange("victim", amqp.ExchangeTopic, queue) }
	// An exchange is without its binding for a moment as it goes and as it returns.
	breakAndRepair(d, victim, remove, restore, "exchange_not_found", "no_route")
}

// TestPermissionRevoked revokes a topic permission: a busy channel goes on using
// its cached permission for an exchange, but caches only a few routing keys.
func TestPermissionRevoked(t *testing.T) {
	d := newParallelDrill(t)
	victim := d.exchange("victim", amqp.ExchangeTopic, d.queue("victim", rig.Quorum()))
	user := d.login(".*")
	permit := func(keys string) func() {
		return func() { d.ctl("set_topic_permissions", user, victim.Exchange, keys, ".*") }
	}
	breakAndRepair(d, victim, permit("^$"), permit(".*"), "access_refused")
}

// breakAndRepair has the victim's messages fail for a while, with the first of
// reasons, amid traffic to another exchange that must not notice.
func breakAndRepair(d *drill, victim load.Message, breakIt, repair func(), reasons ...string) {
	const keys = 50
	d.exactlyOnce = true
	good := d.exchange("good", amqp.ExchangeTopic, d.queue("good", rig.Quorum()))
	victims := func(mayDieOf ...string) load.Source {
		return func(serial history.Serial) load.Message {
			message := victim
			message.RoutingKey, message.MayDieOf = strconv.Itoa(int(serial%keys)), mayDieOf
			return message
		}
	}
	d.start()
	verdict := d.bystander(good, maxHoldUp)
	d.traffic(load.Mixed(load.Always(good), 3, victims(reasons...)))
	for range scale(1, 5) {
		failures := []string{"status=failed", "reason=" + reasons[0]}
		before := d.metric("gateway_messages_settled_total", failures...)
		breakIt()
		d.awaitRise(before+keys, "gateway_messages_settled_total", failures...)
		d.faults++

		repair()
		// These may not die: the check finds any that a remembered verdict fails.
		sent, err := d.client.Publish(d.patiently(), load.Call{Route: load.Array, Source: victims(), Count: keys})
		d.must(err)
		for i := range history.Serial(keys) {
			_, err := d.client.Await(d.patiently(), sent.First+i)
			d.must(err)
		}
		d.awaitAccepted(minAccepted / 2)
	}
	verdict()
	d.finish()
}

func TestWrongPassword(t *testing.T) {
	d := newParallelDrill(t)
	const wrong = "tr0ub4dor-and-3"
	user := d.login(".*")
	d.gateway.AMQPURLs = []string{amqpURL(user, wrong, d.node.Address(), "")}
	good := d.queue("main", rig.Quorum())
	lockedOut(d, good, `(?i)password|credentials`, wrong, func() { d.ctl("change_password", user, wrong) })
}

func TestWrongVhost(t *testing.T) {
	d := newParallelDrill(t)
	user, vhost := d.login(".*"), d.own("host")
	d.gateway.AMQPURLs = []string{amqpURL(user, password, d.node.Address(), vhost)}
	good := load.Message{RoutingKey: d.own("main"), Queue: d.own("main")}
	lockedOut(d, good, `(?i)\bvhost\b`, password, func() {
		d.ctl("add_vhost", vhost)
		d.ctl("set_permissions", "-p", vhost, "guest", ".*", ".*", ".*")
		d.broker.URL = amqpURL("guest", "guest", d.node.Address(), vhost)
		d.queue("main", rig.Quorum())
		d.ctl("set_permissions", "-p", vhost, user, "^$", ".*", "^$")
	})
}

// lockedOut expects a gateway that cannot log in to spool, to name the cause
// but not the secret, and to deliver once it is admitted.
func lockedOut(d *drill, good load.Message, cause, secret string, admit func()) {
	d.exactlyOnce = true
	d.start()
	d.must(d.client.Flood(d.patiently(), load.Always(good), minAccepted))
	var reason rig.Reason
	d.eventually(func() error {
		reason = d.awaitReason(good, "broker_unreachable").Reason
		if !regexp.MustCompile(cause).MatchString(reason.Text + " " + reason.Hint) {
			return fmt.Errorf("the reason %+v does not match %s", reason, cause)
		}
		return nil
	})
	d.faults++
	if !regexp.MustCompile(cause).MatchString(d.gateway.Logs()) {
		d.t.Errorf("the log does not match %s", cause)
	}
	metrics, err := d.gateway.Get(d.patiently(), "/metrics")
	d.must(err)

	admit()
	d.awaitRecovery(time.Now(), good)
	d.finish()
	for place, text := range map[string]string{
		"status": reason.Text + reason.Hint, "metrics": string(metrics.Body), "log": d.gateway.Logs(),
	} {
		if strings.Contains(text, secret) {
			d.t.Errorf("the password shows in the %s", place)
		}
	}
}
