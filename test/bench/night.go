package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"strconv"
	"time"

	"spoolgate/test/rig"
)

// A night is an operator's worst: a mistyped routing key has nearly filled the spool
// with dead letters, and the broker is down with a backlog behind it.
type night struct {
	*trial
	gateway *gateway
	figures sample
	// due counts the messages that the queue has to receive.
	due int
}

// night plays one through. Its rate and costs are those of the replay.
func (t *trial) night(ctx context.Context) (sample, error) {
	return withGateway(ctx, t.options(), func(g *gateway) (sample, error) {
		g.HTTP.Timeout = 10 * patience // a replay's call lasts as long as its work
		n := &night{trial: t, gateway: g, figures: sample{}}
		for _, step := range []struct {
			name string
			play func(context.Context) error
		}{
			{"fill the spool", n.fillSpool},
			{"outage", n.outage},
			{"usual traffic", n.usualTraffic},
			{"backup", n.backUp},
			{"replay", n.replay},
		} {
			took, err := timed(func() error { return step.play(ctx) })
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step.name, err)
			}
			log.Printf("  %s: %s", step.name, took.Round(100*time.Millisecond))
		}
		end, err := g.awaitDrained(ctx)
		return n.figures, errors.Join(err, within("the dead letters are", end.dead, 0, 0), t.queue.expect(ctx, n.due, n.due))
	})
}

func (n *night) backlog() int { return n.stored / 20 }

// fillSpool makes the dead letters, and restarts with a limit that the backlog will nearly reach.
func (n *night) fillSpool(ctx context.Context) error {
	const share, leastRoom = 0.9, 8 * mib
	now, err := n.makeDeadLetters(ctx, n.gateway, n.stored)
	if err != nil {
		return err
	}
	used := now.spoolUsed * float64(n.stored+n.backlog()) / float64(n.stored)
	n.gateway.Args = []string{"--spool-max-bytes", strconv.Itoa(int(max(used/share, used+leastRoom)))}
	return n.gateway.Restart(ctx)
}

// outage stops the broker, and starts it again whatever happens, since later trials need it.
func (n *night) outage(ctx context.Context) error {
	if err := n.node.Stop(ctx); err != nil {
		return err
	}
	if err := errors.Join(n.investigate(ctx), n.node.Start(ctx)); err != nil {
		return err
	}
	back := time.Now()
	_, err := n.gateway.awaitDrained(ctx)
	n.figures[recoveryTime] = time.Since(back).Seconds()
	return err
}

// investigate lets the backlog build up, and times the operator's first two calls.
func (n *night) investigate(ctx context.Context) error {
	g := n.gateway
	_, err := g.store(ctx, n.backlog(), always(n.plain()))
	if err := errors.Join(err, g.awaitBroker(ctx, "down")); err != nil {
		return err
	}
	n.due += n.backlog()

	type overview struct {
		Problems []string
		Spool    struct {
			Used float64 `json:"used_bytes"`
			Max  float64 `json:"max_bytes"`
		}
	}
	asked := time.Now()
	o, err := call[overview](ctx, g, http.MethodGet, "/v1/overview", "")
	if err != nil {
		return err
	}
	n.figures[overviewTime], n.figures[spoolFill] = milliseconds(time.Since(asked)), 100*o.Spool.Used/o.Spool.Max
	n.detail = table{{"the overview's problems"}}
	for _, problem := range o.Problems {
		n.detail = append(n.detail, []string{problem})
	}

	const defaultPage = 100
	asked = time.Now()
	first, err := call[page](ctx, g, http.MethodGet, deadLetters, "")
	n.figures[firstPageTime] = milliseconds(time.Since(asked))
	return errors.Join(err, first.expect(defaultPage, rig.Returned))
}

// amidTraffic runs work under live publishes, and notes their p99 as the given figure.
func (n *night) amidTraffic(ctx context.Context, p99 figure, work func() error) (liveTimes, error) {
	times, err := n.live(ctx, n.gateway, work)
	if err == nil {
		n.due += times.count()
		n.figures[p99] = percentile(times.accepted, 99)
	}
	return times, err
}

func (n *night) usualTraffic(ctx context.Context) error {
	times, err := n.amidTraffic(ctx, usualP99, func() error { return hold(ctx, n.duration) })
	if err == nil {
		n.figures[usualAckP99] = percentile(times.acked, 99)
	}
	return err
}

func (n *night) backUp(ctx context.Context) error {
	_, err := n.amidTraffic(ctx, backupP99, func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.gateway.URL+"/v1/admin/backup", http.NoBody)
		if err != nil {
			return err
		}
		began := time.Now()
		answer, err := n.gateway.HTTP.Do(request)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("the gateway answered %s", answer.Status)
		}
		size, err := io.Copy(io.Discard, answer.Body)
		n.figures[backupTime], n.figures[backupSize] = time.Since(began).Seconds(), mebibytes(float64(size))
		return err
	})
	n.figures[backupHarm] = n.figures[backupP99] / n.figures[usualP99]
	return err
}

// replay reroutes the dead letters, and measures from the call until the last is acked.
func (n *night) replay(ctx context.Context) error {
	stopPurging := n.queue.keepShort(ctx)
	times, err := n.amidTraffic(ctx, replayP99, func() error {
		costs, err := n.costed(n.gateway.PID(), func() (sample, volume, error) {
			took, err := timed(func() error { return n.reroute(ctx) })
			return sample{delivered: perSecond(n.stored, took)}, volume{n.stored, n.stored}, err
		})
		maps.Copy(n.figures, costs)
		return err
	})
	if err := errors.Join(err, stopPurging()); err != nil {
		return err
	}
	n.due += n.stored
	n.figures[replayHarm], n.figures[replayAckP99] = n.figures[replayP99]/n.figures[usualP99], percentile(times.acked, 99)
	return nil
}

func (n *night) reroute(ctx context.Context) error {
	body := fmt.Sprintf(`{"routing_key":%q,"to":{"routing_key":%q}}`, n.mistypedKey(), n.queue.name)
	answer, err := call[struct{ Matched int }](ctx, n.gateway, http.MethodPost, "/v1/dead-letters/replay", body)
	if err := errors.Join(err, within("the replay matched", answer.Matched, n.stored, n.stored)); err != nil {
		return err
	}
	const liveInFlight = 20 // live traffic may never let the spool run quite empty
	_, err = n.gateway.awaitPending(ctx, liveInFlight)
	return err
}
