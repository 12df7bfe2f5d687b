package subscription

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.37.0"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/message"
	"spoolgate/internal/tracing"
)

// outcome is what became of a delivery, or of an attempt that is retried in place.
type outcome int

const (
	handled outcome = iota
	retried
	deadLettered
	duplicate
	renewed
)

var outcomeNames = [...]string{"handled", "retried", "dead_lettered", "duplicate", "renewed"}

type meters struct {
	counts   [len(outcomeNames)]atomic.Int64
	queue    string
	tracer   trace.Tracer
	requests metric.Float64Histogram
	labelled []metric.RecordOption
}

func newMeters(s *Subscription) (*meters, error) {
	meter, name := s.options.Meter, attribute.String("subscription", s.settings.Name)
	with := func(more ...attribute.KeyValue) metric.MeasurementOption {
		return metric.WithAttributes(append(more, name)...)
	}
	requests, requestsErr := meter.Float64Histogram("gateway.subscription.request", metric.WithUnit("s"),
		metric.WithDescription("Time that a subscription's endpoint took over a request."))
	messages, messagesErr := meter.Int64ObservableCounter("gateway.subscription.messages",
		metric.WithDescription("Deliveries to a subscription, by what became of them."))
	states, statesErr := meter.Int64ObservableGauge("gateway.subscription.state",
		metric.WithDescription("1 for the state that a subscription is in, and 0 for the others."))
	ready, readyErr := meter.Int64ObservableGauge("gateway.subscription.ready",
		metric.WithDescription("Messages that wait in a subscription's queue."))
	dead, deadErr := meter.Int64ObservableGauge("gateway.subscription.dead_letters",
		metric.WithDescription("Messages in a subscription's dead-letter queue."))
	prefetch, prefetchErr := meter.Int64ObservableGauge("gateway.subscription.prefetch",
		metric.WithDescription("Messages that a subscription takes at once, which falls while they are large."))

	m := &meters{queue: s.settings.Queue, tracer: s.options.Tracer, requests: requests, labelled: []metric.RecordOption{with()}}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for i, outcome := range outcomeNames {
			o.ObserveInt64(messages, m.counts[i].Load(), with(attribute.String("outcome", outcome)))
		}
		current := map[State]int64{s.condition.Load().state: 1}
		for _, state := range [...]State{Starting, Running, Paused, Down} {
			o.ObserveInt64(states, current[state], with(attribute.String("state", string(state))))
		}
		o.ObserveInt64(prefetch, s.room.prefetch.Load(), with())
		if depth := s.ready.Load(); depth != nil {
			o.ObserveInt64(ready, int64(*depth), with())
		}
		if depth := s.dead.Load(); depth != nil {
			o.ObserveInt64(dead, int64(*depth), with())
		}
		return nil
	}, messages, states, ready, dead, prefetch)
	return m, errors.Join(requestsErr, messagesErr, statesErr, readyErr, deadErr, prefetchErr, err)
}

func (m *meters) count(o outcome) { m.counts[o].Add(1) }

// startRequest continues the message's trace, if it has one, and makes the new
// span the parent that the endpoint sees.
func (m *meters) startRequest(p *Parcel) (finish func(error)) {
	ctx, began := context.Background(), time.Now()
	if parent := textOf(p.Headers.Get("traceparent")); parent != "" {
		ctx = tracing.Resume(ctx, message.Trace{Parent: parent, State: textOf(p.Headers.Get("tracestate"))})
		ctx, _ = m.tracer.Start(ctx, "process "+m.queue,
			trace.WithSpanKind(trace.SpanKindConsumer),
			trace.WithAttributes(
				semconv.MessagingSystemRabbitMQ,
				semconv.MessagingOperationTypeProcess,
				semconv.MessagingDestinationName(m.queue),
				semconv.MessagingMessageID(p.ID),
			))
		p.Trace = tracing.Save(ctx)
	}
	return func(err error) {
		if !isUnreachable(err) {
			m.requests.Record(ctx, time.Since(began).Seconds(), m.labelled...)
		}
		span := trace.SpanFromContext(ctx)
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}
