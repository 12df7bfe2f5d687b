package relay

import (
	"maps"
	"slices"
	"time"

	"spoolgate/internal/message"
	"spoolgate/spool"
)

// A queue without a majority answers nothing for minutes, and blocks the
// connection that it is published on. The others must not wait for it.
//
//  1. A link whose oldest message goes unanswered is stalled. It gets nothing
//     more, another is dialled in its place, and it stays open for its answers.
//  2. The spool is asked to hold the destinations that are stalled or far
//     behind, and their claims no longer count against the window.
//  3. A destination that is alone on its link is never sent again on a timer:
//     the first copies would still arrive.
//  4. On a shared link nobody can tell which is the stuck one. Once the broker
//     shows that it is alive, all are sent again, flagged. Each then gets a
//     link to itself, so that it happens only once.

const (
	stallCheckInterval = 100 * time.Millisecond
	stallAfter         = 1500 * time.Millisecond
	rescueAfter        = 3500 * time.Millisecond
	// slowestTransfer gives a large message time to cross a slow network before
	// those behind it are rescued. It is in bytes a second.
	slowestTransfer = 1 << 20

	// longQueue is how many claims a slow destination may keep waiting.
	longQueue   = 256
	maxStranded = 1 << 16
	maxPosts    = 64
)

var stalledReason = message.Reason{Code: message.DestinationStalled}

// stalls is what the dispatcher knows of destinations that do not move.
type stalls struct {
	held      map[spool.Scope]message.Reason
	saturated map[string]bool // exchanges that are held whole
	stranded  int             // the claims of held destinations
	// signOfLife is when a broker last logged a link in or answered a message.
	signOfLife time.Time
}

func (r *Relay) checkStalls() {
	stalledLinks := map[string]int{}
	for _, p := range r.posts {
		r.checkPost(p)
		if p.stalled && p.unconfirmed > 0 {
			stalledLinks[p.exchange]++
		}
	}

	held, saturated, stranded := map[spool.Scope]message.Reason{}, map[string]bool{}, 0
	for exchange, count := range stalledLinks {
		// Any number of routing keys can lead to one stuck queue. An exchange is
		// held whole before it has stalled more links than are left for others.
		if count >= maxPosts-len(r.posts) {
			saturated[exchange] = true
			held[spool.Scope{Destination: message.Destination{Exchange: exchange}, WholeExchange: true}] = stalledReason
		}
	}
	for _, route := range r.routes {
		stuck := route.post != nil && !route.post.open()
		behind := len(route.queue) >= longQueue && r.now.Sub(route.queue[0].claimedAt) > stallAfter
		scope := spool.Scope{Destination: route.Destination}
		// In the spool they can expire or be cancelled. The hold must be in force
		// first, or claims that are still on their way would overtake them.
		if _, wasHeld := r.stalls.held[scope]; (stuck && wasHeld) || (saturated[route.Exchange] && r.stalls.saturated[route.Exchange]) {
			r.giveBackQueue(route)
		}
		if stuck && route.post.stalled {
			held[scope] = stalledReason
		} else if stuck || behind {
			held[scope] = message.Reason{}
		}
		if stuck || behind || saturated[route.Exchange] {
			stranded += route.inFlight + len(route.queue)
		}
	}
	r.addConflicts(held)
	if !maps.Equal(held, r.stalls.held) {
		r.report.Held = held
	}
	r.stalls.held, r.stalls.saturated, r.stalls.stranded = held, saturated, min(stranded, maxStranded)
}

func (r *Relay) checkPost(p *post) {
	if p.unconfirmed == 0 {
		return
	}
	if p.link.Blocked() {
		p.advancedAt = r.now // an alarm is no destination's fault
		return
	}
	oldest, silence := p.flights[0], r.now.Sub(p.advancedAt)
	if silence > stallAfter && !p.stalled {
		p.stalled = true
		r.options.Logger.Warn("destination stalled", "exchange", oldest.Exchange, "routing_key", oldest.RoutingKey,
			"hint", stalledReason.Hint())
	}
	if p.stalled && len(r.posts) < maxPosts {
		p.link.Retire()
	}
	transfer := time.Duration(oldest.Size()) * time.Second / slowestTransfer
	if silence > rescueAfter+transfer && r.stalls.signOfLife.Sub(p.advancedAt) > stallAfter {
		r.rescue(p)
	}
}

func (r *Relay) rescue(p *post) {
	gone := func(f *flight) bool { return f.landed || f.abandoned.Load() }
	caught := slices.DeleteFunc(slices.Clone(p.flights), gone)
	if !slices.ContainsFunc(caught, func(f *flight) bool { return f.route != caught[0].route }) {
		return
	}
	for _, f := range caught {
		f.abandoned.Store(true)
		r.conclude(f, rescued(f))
	}
	r.metrics.retried(retryLostConfirm, len(caught))
}
