package spool

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"spoolgate/internal/message"
)

// tally counts what one commit did, so that metrics cost nothing per message.
type tally struct {
	accepted int64
	endings  []endingCount
}

type ending struct {
	stage  stage
	reason message.ReasonCode
}

type endingCount struct {
	ending
	count int64
}

func (t *tally) settled(final stage, reason message.ReasonCode) {
	e := ending{final, reason}
	for i := range t.endings {
		if t.endings[i].ending == e {
			t.endings[i].count++
			return
		}
	}
	t.endings = append(t.endings, endingCount{e, 1})
}

type metrics struct {
	accepted, settled metric.Int64Counter
	commitSeconds     metric.Float64Histogram
	labels            map[ending]metric.AddOption
}

func newMetrics(meter metric.Meter, stats func() Stats) (*metrics, error) {
	m := &metrics{labels: map[ending]metric.AddOption{}}
	var errs [3]error
	m.accepted, errs[0] = meter.Int64Counter("gateway.messages.accepted",
		metric.WithDescription("Messages synced to the spool."))
	m.settled, errs[1] = meter.Int64Counter("gateway.messages.settled",
		metric.WithDescription("Messages that reached a final status."))
	m.commitSeconds, errs[2] = meter.Float64Histogram("gateway.spool.commit", metric.WithUnit("s"),
		metric.WithDescription("Time to write and sync one commit."))
	err := errors.Join(errs[:]...)

	gauge := func(name, unit, description string, value func(Stats) float64) {
		_, gaugeErr := meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description),
			metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
				o.Observe(value(stats()))
				return nil
			}))
		err = errors.Join(err, gaugeErr)
	}
	gauge("gateway.messages.pending", "", "Messages that are not settled yet.",
		func(s Stats) float64 { return float64(s.Pending) })
	gauge("gateway.dead_letters", "", "Returned and failed messages that still have their bodies.",
		func(s Stats) float64 { return float64(s.DeadLetters) })
	gauge("gateway.oldest_pending", "s", "How long the oldest pending message has waited.",
		func(s Stats) float64 { return s.OldestPending.Seconds() })
	gauge("gateway.spool.used", "By", "Space in use in the spool.",
		func(s Stats) float64 { return float64(s.UsedBytes) })
	gauge("gateway.spool.receipts", "By", "The part of it that holds only statuses, which make way for messages.",
		func(s Stats) float64 { return float64(s.ReceiptBytes) })
	gauge("gateway.spool.max", "By", "The spool's size limit.",
		func(s Stats) float64 { return float64(s.MaxBytes) })

	// A series that starts at zero lets rate() see its first increase.
	m.countEnding(ending{stage: acked}, 0)
	m.countEnding(ending{returned, message.NoRoute}, 0)
	for _, reason := range message.FailureCodes {
		m.countEnding(ending{failed, reason}, 0)
	}
	return m, err
}

func (m *metrics) record(t *tally, took time.Duration) {
	ctx := context.Background()
	m.commitSeconds.Record(ctx, took.Seconds())
	m.accepted.Add(ctx, t.accepted)
	for _, e := range t.endings {
		m.countEnding(e.ending, e.count)
	}
}

func (m *metrics) countEnding(e ending, count int64) {
	if m.labels[e] == nil {
		m.labels[e] = metric.WithAttributes(
			attribute.String("status", string(e.stage.state())), attribute.String("reason", string(e.reason)))
	}
	m.settled.Add(context.Background(), count, m.labels[e])
}
