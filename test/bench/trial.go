package main

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// patience is how long a trial waits for something that shows no progress.
const patience = time.Minute

// A bench is what all trials share.
type bench struct {
	settings
	node *rabbit.Node
	dir  string
}

// A trial is one run of one scenario, with a fresh queue, folder and server.
type trial struct {
	*bench
	*row
	queue   *queue
	scratch string
}

func (b *bench) try(ctx context.Context, r *row) (s sample, err error) {
	scratch, err := os.MkdirTemp(b.dir, "trial-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	broker := rig.Broker{URL: b.node.URL()}
	q, err := declareQueue(ctx, broker, "bench", r.classic)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, broker.DeleteQueue(ctx, q.name)) }()

	syscall.Sync() // or this trial's syncs would pay for the last one's writes
	return r.measure(&trial{bench: b, row: r, queue: q, scratch: scratch}, ctx)
}

// plain returns a message for the queue that uses no feature.
func (t *trial) plain() message { return t.queue.messages(1, t.size)[0] }

// messages returns those that the scenario's load sends in turn.
func (t *trial) messages() []message {
	if t.members == nil {
		return t.queue.messages(t.destinations, t.size)
	}
	messages := make([]message, variants)
	for n := range messages {
		messages[n] = t.plain()
		messages[n].members = t.members(n)
	}
	return messages
}

// publishing returns the scenario's load on a server, for the length of a round.
func (t *trial) publishing(ctx context.Context, f form, server string) (load, error) {
	requests, err := f.requests(ctx, server, t.messages())
	return load{requests: requests, connections: t.connections, duration: t.duration}, err
}

// limit bounds the requests of a round that has to be delivered. Intake can be ten times
// faster than the broker, and a quorum queue holds fresh bodies in memory.
func (t *trial) limit() int {
	const messagesPerSecond, bytesPerSecond, mostBytes = 80_000, 128 * mib, 512 * mib
	seconds := int(t.duration.Seconds())
	return min(seconds*messagesPerSecond, min(seconds*bytesPerSecond, mostBytes)/t.size) / t.form.batch
}

// taken returns the least and the most messages that a server can have taken from wrk.
func (t *trial) taken(sent tally) (least, most int) {
	return sent.Answered * t.form.batch, (sent.Answered + t.connections) * t.form.batch
}

// answers returns the figures of the client's side, where a request holds batch messages.
func answers(sent tally, batch int) sample {
	return sample{
		answered: perSecond(sent.Answered*batch, sent.Elapsed),
		p50:      milliseconds(sent.P50),
		p99:      milliseconds(sent.P99),
	}
}

// A volume counts the messages that a server handled, and those of them that it published.
type volume struct{ handled, published int }

// costed runs work and adds what each message cost the process pid and the broker.
func (t *trial) costed(pid int, work func() (sample, volume, error)) (sample, error) {
	var (
		s        sample
		messages volume
		server   usage
	)
	broker, err := metered(t.node.PID(), func() (err error) {
		server, err = metered(pid, func() (err error) {
			s, messages, err = work()
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	s[serverCPU] = server.cpuSeconds * 1e6 / float64(messages.handled)
	if messages.published > 0 {
		s[brokerCPU] = broker.cpuSeconds * 1e6 / float64(messages.published)
	}
	if pid != os.Getpid() { // this program's memory is mostly other trials'
		s[peakRSS] = mebibytes(server.anonRSS)
	}
	if stored := server.stored(messages.published * t.size); stored > 0 {
		s[written] = stored / float64(messages.handled*t.size)
	}
	return s, nil
}
