// Package relay moves messages from the spool to the brokers: it decides what
// is sent next and on which link, and what each answer means.
//
// One goroutine, the dispatcher, owns every decision (assign.go, stall.go). Each
// link has a worker, which publishes what it is given and reports back
// (worker.go). The relay stores nothing: whatever it cannot finish, it gives
// back to the spool.
package relay

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/broker"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// Options configure a Relay.
type Options struct {
	Retry Retry
	// DrainTime is how long a stopping relay waits for outstanding confirms.
	DrainTime time.Duration
	Logger    *slog.Logger
	Meter     metric.Meter
	Tracer    trace.Tracer
}

// Relay drains one spool over one pool.
type Relay struct {
	options Options
	spool   *spool.Spool
	pool    *broker.Pool
	metrics *metrics
	news    chan news
	running sync.WaitGroup // the workers

	// The rest belongs to the dispatcher.
	now       time.Time
	stopping  bool
	posts     []*post
	routes    map[message.Destination]*route
	waiting   []*route // those with a queue, longest unserved first
	served    []*route // scratch space for assign
	starving  bool     // some route found no link in the last pass
	stalls    stalls
	conflicts *broker.Conflicts

	report   spool.Report // being filled
	reported int          // the window that the spool knows
}

// New returns a relay that does nothing until it is run.
func New(s *spool.Spool, pool *broker.Pool, options Options) (*Relay, error) {
	metrics, err := newMetrics(options.Meter)
	return &Relay{
		options:   options,
		spool:     s,
		pool:      pool,
		conflicts: new(broker.Conflicts),
		metrics:   metrics,
		news:      make(chan news, maxPosts),
		routes:    map[message.Destination]*route{},
	}, err
}

// Run relays until ctx is done, and then until every message in flight is
// confirmed or DrainTime has passed. By then the spool has every outcome.
func (r *Relay) Run(ctx context.Context) {
	r.running.Go(func() { r.pool.Run(ctx) })
	defer r.running.Wait()
	ticker := time.NewTicker(stallCheckInterval)
	defer ticker.Stop()

	stop := ctx.Done()
	var drainEnd <-chan time.Time
	for !r.stopping || len(r.posts) > 0 {
		select {
		case claims := <-r.spool.Claims():
			r.now = time.Now()
			r.enqueue(claims)
		case n := <-r.news:
			r.now = time.Now()
			r.hear(n)
		case link := <-r.pool.Links():
			r.now = time.Now()
			r.openPost(link)
		case <-r.pool.Changed():
			r.now = time.Now()
		case <-ticker.C:
			r.now = time.Now()
			r.checkStalls()
		case <-stop:
			stop, r.stopping, drainEnd = nil, true, time.After(r.options.DrainTime)
		case <-drainEnd:
			for _, p := range r.posts {
				p.link.Abort()
			}
		}
		r.step()
	}
}

// step acts on whatever has changed, and tells the spool.
func (r *Relay) step() {
	r.holdConflicts()
	for _, p := range r.posts {
		if p.unconfirmed == 0 && (r.stopping || p.stalled) {
			p.dismiss()
		}
	}
	r.report.Window = 0
	if !r.stopping && slices.ContainsFunc(r.posts, (*post).open) {
		r.report.Window, r.report.Stranded = window+r.stalls.stranded, r.stalls.stranded
		r.assign()
	} else {
		// In the spool they can expire or be cancelled, and a crash will not
		// mark them as maybe duplicated.
		for _, route := range r.waiting {
			r.giveBackQueue(route)
			route.listed = false
		}
		r.waiting = r.waiting[:0]
	}
	for _, p := range r.posts {
		p.flush(r.now)
	}
	if len(r.report.Outcomes) > 0 || r.report.Held != nil || r.report.Window != r.reported {
		r.spool.Report(r.report)
		r.report, r.reported = spool.Report{}, r.report.Window
	}
}

func (r *Relay) openPost(link *broker.Link) {
	p := &post{link: link, bursts: make(chan []*flight, queuedBursts), since: r.now}
	r.posts = append(r.posts, p)
	r.stalls.signOfLife = r.now
	w := &worker{options: &r.options, metrics: r.metrics, news: r.news, post: p, link: link, bursts: p.bursts, loader: r.spool.NewLoader()}
	r.running.Go(w.run)
}

// hear takes in a worker's news.
func (r *Relay) hear(n news) {
	p := n.post
	if n.last {
		p.dismiss()
	}
	r.report.Outcomes = slices.Grow(r.report.Outcomes, len(n.arrivals))
	for _, a := range n.arrivals {
		r.land(p, a.flight, a.outcome)
	}
	if len(n.arrivals) > 0 && !p.stalled && !n.last {
		r.stalls.signOfLife = r.now
	}
	if n.linkFailed {
		// Idle links to a broker that has gone silent would each take their own
		// time to notice, while swallowing the messages that are sent again.
		for _, other := range r.posts {
			if other.unconfirmed == 0 && other.link.SameAddress(p.link) {
				other.dismiss()
			}
		}
	}
	if n.last {
		for _, f := range p.flights {
			if !f.landed { // the worker never took it
				r.land(p, f, unsent(f))
			}
		}
		r.posts = slices.DeleteFunc(r.posts, func(other *post) bool { return other == p })
	}
	if p.dropLanded(r.now); n.vetting {
		p.advancedAt = r.now
	}
}

// land ends a flight on its post.
func (r *Relay) land(p *post, f *flight, outcome spool.Outcome) {
	f.landed = true
	p.unconfirmed--
	p.bytes -= f.Size()
	if !f.abandoned.Load() {
		r.conclude(f, outcome)
	}
}

// conclude ends the claim of a message that was given to a worker.
func (r *Relay) conclude(f *flight, outcome spool.Outcome) {
	r.report.Outcomes = append(r.report.Outcomes, outcome)
	route := f.route
	if route.inFlight--; route.inFlight == 0 {
		route.post = nil
	}
	if outcome.State == message.Pending && outcome.RetryAt.IsZero() {
		r.giveBackQueue(route) // or they would overtake it
	}
	r.forgetIfIdle(route)
}

func (r *Relay) giveBackQueue(route *route) {
	for _, f := range route.queue {
		r.report.Outcomes = append(r.report.Outcomes, unsent(f))
	}
	route.queue = nil
	r.forgetIfIdle(route)
}

func (r *Relay) forgetIfIdle(route *route) {
	if route.inFlight == 0 && len(route.queue) == 0 && r.routes[route.Destination] == route {
		delete(r.routes, route.Destination)
	}
}
