package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.etcd.io/bbolt"

	"spoolgate/test/internal/host"
	"spoolgate/test/rig"
)

// management measures RabbitMQ's own HTTP publish. The broker is the server here.
func (t *trial) management(ctx context.Context) (sample, error) {
	l, err := t.publishing(ctx, t.form, t.node.ManagementURL())
	if err != nil {
		return nil, err
	}
	l.requests[0].SetBasicAuth("guest", "guest")
	s, err := t.forward(ctx, t.node.PID(), l)
	delete(s, serverCPU)
	delete(s, written)
	return s, err
}

// direct measures a handler that publishes, awaits the confirm and stores nothing.
func (t *trial) direct(ctx context.Context) (sample, error) {
	return t.withServer(ctx, ownServer("direct"), t.form, t.forward)
}

// http measures gin alone.
func (t *trial) http(ctx context.Context) (sample, error) {
	return t.withServer(ctx, ownServer("http"), t.form, t.answer)
}

// peer measures the server of the -peer flag.
func (t *trial) peer(ctx context.Context) (sample, error) {
	f, kind := t.form, "single"
	f.path = fixed(t.peerSingle)
	if f.batch > 1 {
		f.path, kind = fixed(t.peerBatch), "batch"
	}
	return t.withServer(ctx, []string{"env", envForm + "=" + kind, "sh", "-c", "exec " + t.peerCommand}, f, t.forward)
}

// ownServer returns the command that runs this program as one of its reference servers.
func ownServer(name string) []string { return []string{"/proc/self/exe", "-serve", name} }

// withServer starts a server and measures it under the scenario's load.
func (t *trial) withServer(
	ctx context.Context, argv []string, f form, measure func(context.Context, int, load) (sample, error),
) (sample, error) {
	address, err := rig.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), envListen+"="+address, envBroker+"="+t.node.URL(), envQueue+"="+t.queue.name)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	server, err := host.Start(cmd)
	if err != nil {
		return nil, err
	}
	defer server.Kill()

	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := server.Until(starting, func() error { return host.Listening(starting, address) }); err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	l, err := t.publishing(ctx, f, "http://"+address)
	if err != nil {
		return nil, err
	}
	return measure(ctx, server.PID(), l)
}

// answer measures a server that only answers, one message a request.
func (t *trial) answer(ctx context.Context, pid int, l load) (sample, error) {
	return t.answerMany(ctx, pid, l, 1)
}

// answerMany is answer for requests that are each about batch messages.
func (t *trial) answerMany(ctx context.Context, pid int, l load, batch int) (sample, error) {
	return t.costed(pid, func() (sample, volume, error) {
		sent, err := l.run(ctx, t.scratch)
		return answers(sent, batch), volume{handled: sent.Answered * batch}, err
	})
}

// forward measures a server other than the gateway, until all that it answered for is in the queue.
func (t *trial) forward(ctx context.Context, pid int, l load) (sample, error) {
	l.limit = t.limit()
	return t.costed(pid, func() (sample, volume, error) {
		sent, err := l.run(ctx, t.scratch)
		if err != nil {
			return nil, volume{}, err
		}
		least, most := t.taken(sent)
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		s := answers(sent, t.form.batch)
		return s, volume{least, least}, rig.Until(ctx, func() error {
			s[delivered] = perSecond(least, time.Since(sent.Started))
			return t.queue.expect(ctx, least, most)
		})
	})
}

// amqp measures the client library alone, with the plainest persistent message: the broker's ceiling.
func (t *trial) amqp(ctx context.Context) (sample, error) {
	return t.pipeline(ctx, false, persistent([]byte(document(t.size))))
}

// amqpLabelled is amqp with the properties that the gateway adds, to show what they cost the broker.
func (t *trial) amqpLabelled(ctx context.Context) (sample, error) {
	m := persistent([]byte(document(t.size)))
	m.ContentType, m.MessageId = jsonType, uuid.NewString()
	m.Headers = amqp.Table{"x-gateway-id": m.MessageId}
	return t.pipeline(ctx, true, m)
}

// pipeline publishes m over and over on one channel, with a window of confirms in flight.
func (t *trial) pipeline(ctx context.Context, mandatory bool, m amqp.Publishing) (s sample, err error) {
	err = t.queue.broker.WithChannel(ctx, func(ch *amqp.Channel) error {
		if err := ch.Confirm(false); err != nil {
			return err
		}
		s, err = t.costed(os.Getpid(), func() (sample, volume, error) {
			started := time.Now()
			count, err := keepInFlight(started.Add(t.duration), func() (*amqp.DeferredConfirmation, error) {
				return ch.PublishWithDeferredConfirm("", t.queue.name, mandatory, false, m)
			})
			rate := perSecond(count, time.Since(started))
			err = errors.Join(err, t.queue.expect(ctx, count, count))
			return sample{delivered: rate, answered: rate}, volume{count, count}, err
		})
		return err
	})
	return s, err
}

// keepInFlight publishes until the deadline, and returns how many messages were confirmed.
func keepInFlight(deadline time.Time, publish func() (*amqp.DeferredConfirmation, error)) (int, error) {
	const window = 2048
	inFlight := make(chan *amqp.DeferredConfirmation, window) // a ring, used by this goroutine alone
	for confirmed := 0; ; confirmed++ {
		for len(inFlight) < window && time.Now().Before(deadline) {
			confirm, err := publish()
			if err != nil {
				return confirmed, err
			}
			inFlight <- confirm
		}
		if len(inFlight) == 0 {
			return confirmed, nil
		}
		if !(<-inFlight).Wait() {
			return confirmed, errNotConfirmed
		}
	}
}

// bbolt measures a synced commit of one ascending key, which is the least that a durable answer costs.
func (t *trial) bbolt(ctx context.Context) (sample, error) {
	// The options leave out the work that a tuned store would: remapping, and writing the free list.
	db, err := bbolt.Open(filepath.Join(t.scratch, "bare.db"), 0o600, &bbolt.Options{InitialMmapSize: 1024 * mib, NoFreelistSync: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	body := []byte(document(t.size))
	return t.costed(os.Getpid(), func() (sample, volume, error) {
		var took []time.Duration
		started := time.Now()
		for key := uint64(0); time.Since(started) < t.duration; key++ {
			began := time.Now()
			if err := errors.Join(ctx.Err(), commitOne(db, key, body)); err != nil {
				return nil, volume{}, err
			}
			took = append(took, time.Since(began))
		}
		commits := tally{Answered: len(took), Elapsed: time.Since(started)}
		slices.Sort(took)
		commits.P50, commits.P99 = took[len(took)/2], took[len(took)*99/100]
		return answers(commits, 1), volume{handled: len(took)}, nil
	})
}

func commitOne(db *bbolt.DB, key uint64, value []byte) error {
	return db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte("messages"))
		if err != nil {
			return err
		}
		return bucket.Put(binary.BigEndian.AppendUint64(nil, key), value)
	})
}
