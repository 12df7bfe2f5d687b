package api

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"spoolgate/internal/message"
	"spoolgate/internal/tracing"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

// emit takes a decoded message, which it must not keep.
type emit func(*message.Message, *message.Terms)

// form is one way to state messages in a request.
type form struct {
	// read reads the request's body.
	read func(*requestBody, request) error
	// decode emits each message. After an error, none is stored.
	decode  func(data []byte, emit emit) error
	isBatch bool
}

// intake gathers one request's messages.
type intake struct {
	request
	batch     *spool.Batch
	isBatch   bool
	trace     message.Trace
	headerKey string
	keyed     bool

	pool     *semaphore.Weighted // for a batch
	reserved int64

	invalid, forbidden complaints
}

// accept is the one path from a request to the spool. It returns once the
// messages are on disk.
func (s *Server) accept(r request, f form) (receipts []spool.Receipt, err error) {
	in := intake{request: r, isBatch: f.isBatch}
	var span trace.Span
	span, in.trace = s.startSpan(r)
	defer func() {
		if err != nil && !errors.Is(err, errAnswered) {
			span.SetStatus(codes.Error, "refused")
		}
		span.End()
	}()
	owner, err := keysOwner(r)
	if err != nil {
		return nil, err
	}
	if keys := r.Request.Header[idempotencyHeader]; len(keys) > 0 {
		if in.headerKey = keys[0]; len(keys) > 1 || in.headerKey == "" || !isShortString(in.headerKey) {
			return nil, parameterProblem(idempotencyHeader, errors.New("must be given once, as 1 to 255 bytes of UTF-8"))
		}
	}

	body := requestBody{memory: s.memory}
	defer body.release()
	if err := f.read(&body, r); err != nil {
		return nil, err
	}
	if err := in.begin(s.memory, body.data); err != nil {
		return nil, err
	}
	defer in.release()
	in.batch.Owner, in.batch.Share, in.batch.Half = owner, r.caller.Share, r.caller.Half
	if err := cmp.Or(f.decode(body.data, in.add), in.invalid.problem()); err != nil {
		return nil, err
	}
	if len(in.forbidden.errors) > 0 {
		return nil, in.forbidden.as(codeForbidden)
	}
	if in.keyed {
		if peer, err := s.keyOwner(r, owner); err != nil {
			return nil, err
		} else if peer != nil {
			in.release() // the answer may be a minute away
			return nil, s.forwardRead(r, &body, peer)
		}
	}
	body.dropData()

	if wait := r.caller.Spend(in.batch.Len()); wait > 0 {
		limited := newProblem(codeRateLimited, "this caller is over its rate of messages a second")
		limited.retryAfter = wait
		in.batch.Refusal = limited
	}
	if err := s.Spool.Accept(in.batch); err != nil {
		return nil, in.explain(err)
	}
	r.caller.SpendRest(in.batch.Stored())
	return in.batch.Receipts(), nil
}

// begin makes room for the messages in data.
func (in *intake) begin(m *memory, data []byte) error {
	if in.isBatch {
		in.pool, in.reserved = m.messages, mostMessages(data)
		if err := acquire(in.Request.Context(), in.pool, in.reserved); err != nil {
			return err
		}
	}
	in.batch = spool.NewBatch(len(data))
	return nil
}

func (in *intake) release() {
	if in.batch == nil {
		return
	}
	in.batch.Release()
	if in.batch = nil; in.isBatch {
		in.pool.Release(in.reserved)
	}
}

const idempotencyHeader = "Idempotency-Key"

func (in *intake) add(m *message.Message, terms *message.Terms) {
	index := in.batch.Len()
	switch {
	case in.headerKey == "":
	case terms.IdempotencyKey == "" && in.isBatch:
		terms.IdempotencyKey = in.headerKey + ":" + strconv.Itoa(index)
	case terms.IdempotencyKey == "":
		terms.IdempotencyKey = in.headerKey
	case !in.isBatch && terms.IdempotencyKey != in.headerKey:
		in.invalid.add(wire.FieldError{Pointer: "/idempotency_key", Detail: "differs from the Idempotency-Key header"})
	}
	if field := forbiddenField(in.caller, m.Destination, m.Headers); field != "" {
		in.forbidden.add(wire.FieldError{Pointer: in.pointer(index, field), Detail: notAllowed})
	}
	in.keyed = in.keyed || terms.IdempotencyKey != "" || terms.OrderingKey != ""
	m.Trace = in.trace
	in.batch.Add(m, terms)
}

func (in *intake) pointer(index int, field string) string {
	if in.isBatch {
		return "/" + strconv.Itoa(index) + field
	}
	return field
}

// explain names each message whose key is another's.
func (in *intake) explain(err error) error {
	reused, ok := errors.AsType[*spool.ConflictError](err)
	if !ok {
		return err
	}
	var cs complaints
	for _, conflict := range reused.Conflicts {
		e := wire.FieldError{Pointer: in.pointer(conflict.Index, "/idempotency_key")}
		first := fmt.Sprintf("item %d of this batch", conflict.FirstIndex)
		if conflict.FirstID != (message.ID{}) {
			e.ID = conflict.FirstID.String()
			first = "message " + e.ID
		}
		e.Detail = "was first used for " + first + ", which has another destination or body"
		cs.errors = append(cs.errors, e)
	}
	return cs.as(codeKeyReused)
}

var serverSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

// startSpan continues the caller's trace, and returns what messages carry of it.
func (s *Server) startSpan(r request) (trace.Span, message.Trace) {
	caller := message.Trace{Parent: r.GetHeader("Traceparent")}
	// The recommendation lets a longer state go, and each message stores a copy.
	if state := r.GetHeader("Tracestate"); len(state) <= 512 {
		caller.State = state
	}
	ctx, span := s.Tracer.Start(tracing.Resume(r.Request.Context(), caller), r.FullPath(), serverSpan...)
	if span.IsRecording() {
		span.SetName(r.Request.Method + " " + r.FullPath())
	}
	return span, tracing.Save(ctx)
}
