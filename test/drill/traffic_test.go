//go:build linux

package drill

import (
	"context"
	"fmt"
	"time"

	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

// traffic sends from source in the background, and returns once some is accepted.
func (d *drill) traffic(source load.Source) (stop func()) {
	d.t.Helper()
	stop = d.inBackground(func(ctx context.Context) { d.client.Run(ctx, source, d.rate) })
	d.awaitAccepted(minAccepted / 2)
	return stop
}

// awaitAccepted waits until the gateway has accepted count more messages.
func (d *drill) awaitAccepted(count int) {
	d.t.Helper()
	want := d.client.History.Accepted() + count
	d.eventually(func() error {
		if got := d.client.History.Accepted(); got < want {
			return fmt.Errorf("intake stopped %d messages short; error replies: %v", want-got, d.client.Problems())
		}
		return nil
	})
}

// endure keeps things as they are for about span, which it measures in
// accepted traffic, so that intake is shown to go on.
func (d *drill) endure(span time.Duration) {
	d.t.Helper()
	d.awaitAccepted(int(span.Seconds() * float64(d.rate)))
}

// awaitRecovery delivers a message and returns the time from since until its ack.
func (d *drill) awaitRecovery(since time.Time, message load.Message) time.Duration {
	d.t.Helper()
	d.must(d.client.Deliver(d.patiently(), message))
	took := time.Since(since)
	d.worstRecovery = max(d.worstRecovery, took)
	return took
}

// awaitReason sends message until one waits for reason, and returns its status.
func (d *drill) awaitReason(message load.Message, reason string) (status rig.Status) {
	d.t.Helper()
	ctx := d.patiently()
	d.eventually(func() error {
		sent, err := d.client.Publish(ctx, load.Call{Source: load.Always(message)})
		if err != nil {
			return err
		}
		status, err = d.client.Status(ctx, sent.First, 200*time.Millisecond)
		if err == nil && status.Reason.Code != reason {
			return fmt.Errorf("the status is %+v, want the reason %s", status, reason)
		}
		return err
	})
	return status
}

// bystander delivers message over and over in the background. Its verdict stops
// that, and fails the drill if any one was held up for longer than limit.
func (d *drill) bystander(message load.Message, limit time.Duration) (verdict func()) {
	d.t.Helper()
	d.must(d.client.Deliver(d.patiently(), message))
	var worst time.Duration
	var failure error
	stop := d.inBackground(func(ctx context.Context) {
		for pace := time.Tick(50 * time.Millisecond); failure == nil && ctx.Err() == nil; <-pace {
			began := time.Now()
			// The last one is seen through, since it may be the one held up.
			patient, cancel := context.WithTimeout(d.t.Context(), patience)
			failure = d.client.Deliver(patient, message)
			cancel()
			worst = max(worst, time.Since(began))
		}
	})
	return func() {
		d.t.Helper()
		stop()
		d.must(failure)
		if worst > limit {
			d.t.Errorf("a message for a healthy queue took %v, want at most %v", worst, limit)
		}
		d.worstRecovery = max(d.worstRecovery, worst)
	}
}

func (d *drill) metric(name string, labels ...string) float64 {
	d.t.Helper()
	metrics, err := d.gateway.Metrics(d.patiently())
	d.must(err)
	return metrics.Sum(name, labels...)
}

// awaitRise waits until a counter exceeds from.
func (d *drill) awaitRise(from float64, name string, labels ...string) {
	d.t.Helper()
	d.eventually(func() error {
		if d.metric(name, labels...) <= from {
			return fmt.Errorf("%s%v stays at %v", name, labels, from)
		}
		return nil
	})
}

func (d *drill) awaitBrokerState(address, state string) {
	d.t.Helper()
	d.must(d.gateway.AwaitMetric(d.patiently(), 1, "gateway_broker_state", "address="+address, "state="+state))
}
