package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"spoolgate/test/internal/host"
	"spoolgate/test/rig"
)

// A consumer has a subscription's defaults, whether it is one or the bare loop.
const pushConcurrency, pushPrefetch = 16, 256

// pushing is the work of emptying a queue into an endpoint that takes so long over each message.
type pushing struct{ delay time.Duration }

// A sink is the endpoint. It times the messages from the first request to the last answer.
type sink struct {
	delay time.Duration
	full  chan struct{} // closed once none is due

	mu          sync.Mutex
	due         int
	first, last time.Time
	busy        time.Duration
}

func (s *sink) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	began := time.Now()
	_, _ = io.Copy(io.Discard, r.Body) // the count of messages shows any failure
	time.Sleep(s.delay)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first.IsZero() {
		s.first = began
	}
	s.last = time.Now()
	s.busy += s.last.Sub(began)
	if s.due--; s.due == 0 {
		close(s.full)
	}
}

// measure fills the queue, and has consume start a process that empties it.
func (p pushing) measure(
	ctx context.Context, t *trial, consume func(url string, timed func(pid int) (sample, error)) (sample, error),
) (sample, error) {
	const fastest = 30_000 // messages a second
	count := int(t.duration.Seconds() * min(fastest, pushConcurrency/max(p.delay, time.Microsecond).Seconds()))
	if err := t.fillQueue(ctx, count); err != nil {
		return nil, err
	}
	endpoint := &sink{delay: p.delay, due: count, full: make(chan struct{})}
	server := httptest.NewServer(endpoint)
	defer server.Close()
	s, err := consume(server.URL, func(pid int) (sample, error) {
		return t.costed(pid, func() (sample, volume, error) {
			select {
			case <-endpoint.full:
				return sample{}, volume{count, count}, nil
			case <-time.After(t.duration + patience):
				return nil, volume{}, errors.New("the endpoint did not get every message")
			case <-ctx.Done():
				return nil, volume{}, ctx.Err()
			}
		})
	})
	if err != nil {
		return nil, err
	}
	server.Close()
	elapsed := endpoint.last.Sub(endpoint.first)
	s[delivered] = perSecond(count, elapsed)
	delete(s, written)
	if p.delay > 0 { // by the time that the endpoint really took, since a sleep overshoots
		s[idleShare] = 100 * (1 - endpoint.busy.Seconds()/(pushConcurrency*elapsed.Seconds()))
	}
	return s, within("the endpoint received", count-endpoint.due, count, count)
}

// fillQueue puts messages in the queue that are like the gateway's.
func (t *trial) fillQueue(ctx context.Context, count int) error {
	m := persistent([]byte(document(t.size)))
	m.ContentType = jsonType
	return t.queue.broker.WithChannel(ctx, func(ch *amqp.Channel) (err error) {
		for i := 0; i < count && err == nil; i++ {
			m.MessageId = uuid.NewString()
			m.Headers = amqp.Table{"x-gateway-id": m.MessageId}
			err = ch.Publish("", t.queue.name, false, false, m)
		}
		filling, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return errors.Join(err, rig.Until(filling, func() error { return t.queue.expect(filling, count, count) }))
	})
}

// subscription measures the gateway.
func (p pushing) subscription(t *trial, ctx context.Context) (sample, error) { //nolint:revive // the order of a method of trial
	return p.measure(ctx, t, func(url string, timed func(int) (sample, error)) (sample, error) {
		opts, config := t.options(), filepath.Join(t.scratch, "gateway.yaml")
		opts.Args = []string{"--config", config}
		if err := os.WriteFile(config, fmt.Appendf(nil, "subscriptions: [{name: bench, queue: %s, url: %q}]", t.queue.name, url), 0o600); err != nil {
			return nil, err
		}
		return withGateway(ctx, opts, func(g *gateway) (sample, error) { return timed(g.PID()) })
	})
}

// bare measures consumeBare.
func (p pushing) bare(t *trial, ctx context.Context) (sample, error) { //nolint:revive // the order of a method of trial
	return p.measure(ctx, t, func(url string, timed func(int) (sample, error)) (sample, error) {
		argv := ownServer("consume")
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env = append(os.Environ(), envEndpoint+"="+url, envBroker+"="+t.node.URL(), envQueue+"="+t.queue.name)
		cmd.Stderr = os.Stderr
		loop, err := host.Start(cmd)
		if err != nil {
			return nil, err
		}
		defer loop.Kill()
		return timed(loop.PID())
	})
}

const envEndpoint = "BENCH_ENDPOINT"

// consumeBare is the least that a consumer can do: take a message, POST its body, and acknowledge it.
func consumeBare(ctx context.Context, ch *amqp.Channel) error {
	if err := ch.Qos(pushPrefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := ch.Consume(os.Getenv(envQueue), "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	url, client := os.Getenv(envEndpoint), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: pushConcurrency}}
	post := func(d amqp.Delivery) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Body))
		if err != nil {
			return err
		}
		answer, err := client.Do(request)
		if err != nil {
			return err
		}
		if _ = answer.Body.Close(); answer.StatusCode != http.StatusOK { // it is empty
			return errors.New("the endpoint answered " + strconv.Itoa(answer.StatusCode))
		}
		return d.Ack(false)
	}
	var workers errgroup.Group
	for range pushConcurrency {
		workers.Go(func() error {
			for d := range deliveries {
				if err := post(d); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}
