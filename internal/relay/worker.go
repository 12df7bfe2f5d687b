package relay

import (
	"strconv"
	"time"

	"go.opentelemetry.io/otel/trace"

	"spoolgate/broker"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// sweepInterval is how often a worker looks past its oldest message for
// confirms, so that one which is stuck does not hold up the later ones.
const sweepInterval = 20 * time.Millisecond

// worker owns one link. It publishes each burst at once and keeps no queue.
type worker struct {
	options *Options
	metrics *metrics
	link    *broker.Link
	loader  *spool.Loader
	post    *post // only to name the sender of news
	bursts  <-chan []*flight
	news    chan<- news

	unconfirmed []published
	told        news // being filled
}

type published struct {
	flight  *flight
	confirm broker.Confirm
	at      time.Time
	span    trace.Span // nil for a message without a trace
}

// news is what a worker tells the dispatcher.
type news struct {
	post     *post
	arrivals []arrival
	// vetting says that the broker is answering probes, if not messages.
	vetting bool
	// last is set once the link is closed. Flights not yet named were not sent.
	last bool
	// linkFailed is set if messages were lost to the network or the broker.
	linkFailed bool
}

type arrival struct {
	flight  *flight
	outcome spool.Outcome
}

func (w *worker) run() {
	sweep := time.NewTimer(sweepInterval)
	defer sweep.Stop()
	for alive, sweeping := true, true; alive; {
		var oldest <-chan struct{}
		if len(w.unconfirmed) > 0 {
			oldest = w.unconfirmed[0].confirm.Done()
			if !sweeping {
				sweeping = true
				sweep.Reset(sweepInterval)
			}
		}
		select {
		case burst, ok := <-w.bursts:
			for len(w.bursts) > 0 {
				burst = append(burst, <-w.bursts...)
			}
			alive = ok && w.publish(burst)
		case <-oldest:
			w.collect(false)
		case <-sweep.C:
			sweeping = false
			w.collect(true)
		case <-w.link.Closed():
			alive = false
		}
		if alive && len(w.told.arrivals) > 0 {
			w.tell()
		}
	}
	w.link.Close()
	if len(w.unconfirmed) > 0 {
		w.settleCutOff(w.link.Interruption())
	}
	w.told.last = true
	w.tell()
}

func (w *worker) tell() {
	w.told.post = w.post
	w.news <- w.told // the dispatcher listens until it has had the last
	w.told = news{}
}

func (w *worker) note(f *flight, outcome spool.Outcome) {
	w.told.arrivals = append(w.told.arrivals, arrival{f, outcome})
}

// publish sends a burst, and returns false if the worker cannot go on.
func (w *worker) publish(flights []*flight) (alive bool) {
	flights, messages, err := w.load(flights)
	if err != nil {
		return false
	}
	refusals, why := w.link.Vet(messages, func() {
		w.collect(true)
		w.told.vetting = true
		w.tell()
	})
	if why != nil {
		alone := len(flights) == 1 && len(w.unconfirmed) == 0
		for _, f := range flights {
			w.note(f, interrupted(f, why, alone, false))
		}
		w.told.linkFailed = why.Blame == broker.NotTheMessage
		return false
	}

	if why := w.link.Interruption(); why != nil {
		w.settleCutOff(why)
		if w.link.Reopen() != nil {
			return false
		}
	}
	burst := w.link.BeginBurst()
	defer burst.End()
	now := time.Now()
	for i, f := range flights {
		if reason, ok := refusals[i]; ok {
			w.note(f, refused(f, reason))
		} else {
			w.send(burst, f, messages[i], now)
		}
	}
	return true
}

func (w *worker) send(burst broker.Burst, f *flight, m *message.Message, now time.Time) {
	if f.abandoned.Load() {
		w.note(f, unsent(f))
		return
	}
	if !f.Deadline.IsZero() {
		left := f.Deadline.Sub(now).Milliseconds()
		if left <= 0 {
			w.note(f, expired(f))
			return
		}
		m.Properties.Expiration = strconv.FormatInt(left, 10)
	}
	p := published{flight: f, at: now, span: w.startSpan(f, m)}
	var err error
	if p.confirm, err = burst.Publish(f.ID, m); err != nil {
		w.finish(p, unsent(f))
		return
	}
	w.unconfirmed = append(w.unconfirmed, p)
}

// load returns the flights whose messages are whole, and fails the others.
func (w *worker) load(flights []*flight) ([]*flight, []*message.Message, error) {
	claims := make([]*spool.Claim, len(flights))
	for i, f := range flights {
		claims[i] = &f.Claim
	}
	loaded, err := w.loader.Load(claims)
	if err != nil {
		return nil, nil, err
	}
	whole, messages := flights[:0], make([]*message.Message, 0, len(loaded))
	for i, f := range flights {
		if f.abandoned.Load() { // and its record may be gone
			w.note(f, unsent(f))
			continue
		}
		if loaded[i].Corrupt != nil {
			w.options.Logger.Error("message is corrupt", "id", f.ID.String(), "error", loaded[i].Corrupt)
			w.note(f, corrupt(f, loaded[i].Corrupt))
			continue
		}
		whole, messages = append(whole, f), append(messages, &loaded[i].Message)
	}
	return whole, messages, nil
}

// collect notes the outcomes that are known: all of them, or those up to the
// first that is not.
func (w *worker) collect(all bool) {
	if why := w.link.Interruption(); why != nil {
		w.settleCutOff(why)
	} else {
		w.collectAnswers(all)
	}
}

// collectAnswers leaves the messages that a closing channel has cut off.
func (w *worker) collectAnswers(all bool) {
	retry := w.options.Retry.schedule()
	nacks, remaining := 0, w.unconfirmed[:0]
	for i, p := range w.unconfirmed {
		result, known := p.confirm.Result()
		if !known && !all {
			remaining = append(remaining, w.unconfirmed[i:]...)
			break
		} else if !known {
			remaining = append(remaining, p)
			continue
		}
		if i == 0 {
			w.metrics.confirmed(time.Since(p.at))
		}
		outcome := answered(p.flight, result, retry)
		if !outcome.RetryAt.IsZero() {
			nacks++
		}
		w.finish(p, outcome)
	}
	clear(w.unconfirmed[len(remaining):])
	w.unconfirmed = remaining
	w.metrics.retried(retryNacked, nacks)
}

// settleCutOff notes the outcomes of what a closed channel left unconfirmed.
// Only with all of them in hand is it known whether one was alone.
func (w *worker) settleCutOff(why *broker.Interruption) {
	for _, p := range w.unconfirmed {
		<-p.confirm.Done() // the library resolves them all as the channel closes
	}
	w.collectAnswers(true)
	cutOff := w.unconfirmed
	w.unconfirmed = nil
	for _, p := range cutOff {
		outcome := interrupted(p.flight, why, len(cutOff) == 1, true)
		if outcome.State == message.Pending {
			w.metrics.retried(retryLostConfirm, 1)
		}
		w.finish(p, outcome)
	}
	w.told.linkFailed = len(cutOff) > 0 && why.Blame == broker.NotTheMessage
}

func (w *worker) finish(p published, outcome spool.Outcome) {
	endSpan(p.span, &outcome)
	w.note(p.flight, outcome)
}
