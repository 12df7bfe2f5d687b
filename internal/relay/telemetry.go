package relay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.37.0"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/message"
	"spoolgate/internal/tracing"
	"spoolgate/spool"
)

type retryCause string

const (
	retryNacked      retryCause = "nacked"
	retryLostConfirm retryCause = "lost_confirm"
)

type metrics struct {
	retries        metric.Int64Counter
	confirmSeconds metric.Float64Histogram
}

func newMetrics(meter metric.Meter) (*metrics, error) {
	retries, retriesErr := meter.Int64Counter("gateway.retries",
		metric.WithDescription("Messages that were sent and must be sent again."))
	confirms, confirmsErr := meter.Float64Histogram("gateway.confirm", metric.WithUnit("s"),
		metric.WithDescription("Time from publish to confirm, for the oldest of each run of confirms."))
	if err := errors.Join(retriesErr, confirmsErr); err != nil {
		return nil, err
	}
	m := &metrics{retries, confirms}
	// A series that starts at zero lets rate() see its first increase.
	for _, cause := range [...]retryCause{retryNacked, retryLostConfirm} {
		retries.Add(context.Background(), 0, cause.label())
	}
	return m, nil
}

func (c retryCause) label() metric.AddOption {
	return metric.WithAttributes(attribute.String("reason", string(c)))
}

func (m *metrics) retried(cause retryCause, count int) {
	if count > 0 {
		m.retries.Add(context.Background(), int64(count), cause.label())
	}
}

func (m *metrics) confirmed(took time.Duration) {
	m.confirmSeconds.Record(context.Background(), took.Seconds())
}

// startSpan continues the message's trace, if it has one, and makes the new
// span the parent that consumers see.
func (w *worker) startSpan(f *flight, m *message.Message) trace.Span {
	if m.Trace.Parent == "" {
		return nil
	}
	exchange := cmp.Or(m.Exchange, "amq.default")
	ctx, span := w.options.Tracer.Start(tracing.Resume(context.Background(), m.Trace), "publish "+exchange,
		trace.WithSpanKind(trace.SpanKindProducer),
		trace.WithAttributes(
			semconv.MessagingSystemRabbitMQ,
			semconv.MessagingOperationTypeSend,
			semconv.MessagingDestinationName(exchange),
			semconv.MessagingRabbitMQDestinationRoutingKey(m.RoutingKey),
			semconv.MessagingMessageID(f.ID.String()),
		))
	m.Trace = tracing.Save(ctx)
	return span
}

func endSpan(span trace.Span, outcome *spool.Outcome) {
	if span == nil {
		return
	}
	if outcome.State != message.Acked {
		span.SetStatus(codes.Error, cmp.Or(string(outcome.Reason.Code), "not confirmed"))
	}
	span.End()
}
