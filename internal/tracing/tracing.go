// Package tracing carries a trace through the spool, where a context cannot go.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/message"
)

// Resume returns a context that continues a trace. A malformed one is ignored,
// as the W3C recommendation requires.
func Resume(ctx context.Context, t message.Trace) context.Context {
	if t.Parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": t.Parent, "tracestate": t.State})
}

// Save returns the trace that ctx is part of, which is zero if there is none.
func Save(ctx context.Context) message.Trace {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return message.Trace{}
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	return message.Trace{Parent: headers["traceparent"], State: headers["tracestate"]}
}
