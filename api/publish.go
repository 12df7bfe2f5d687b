package api

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"spoolgate/internal/message"
	"spoolgate/internal/tracing"
	"spoolgate/spool"
)

// form is one way to state messages in a request.
type form struct {
	// read reads the request's body.
	read func(*requestBody, *gin.Context) error
	// decode gives emit each message. After an error, none is stored.
	decode func(data []byte, emit func(*message.Message)) error
}

func (s *Server) publishEnvelope(c *gin.Context) error {
	wait, err := readWaiting(c.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	return s.publishOne(c, form{(*requestBody).readJSON, decodeEnvelope}, wait)
}

func (s *Server) publishRaw(c *gin.Context) error {
	m, wait, err := decodeRaw(c.Request)
	if err != nil {
		return err
	}
	return s.publishOne(c, form{
		read: func(b *requestBody, c *gin.Context) error { return b.read(c, maxBodyBytes) },
		decode: func(data []byte, emit func(*message.Message)) error {
			m.Body = data
			emit(&m)
			m.Body = nil
			return nil
		},
	}, wait)
}

func (s *Server) publishOne(c *gin.Context, f form, wait waiting) error {
	ids, err := s.accept(c, f)
	if err != nil {
		return err
	}
	location := "/v1/messages/" + ids[0].String()
	c.Writer.Header()["Location"] = []string{location}
	if statuses := s.awaitFinal(c, wait, ids); statuses != nil {
		return writeJSON(c, http.StatusOK, jsonType, &statuses[0])
	}
	writeBody(c, http.StatusAccepted, jsonType, append(appendAccepted(make([]byte, 0, acceptedSize), ids[0]), '\n'))
	return nil
}

func (s *Server) publishBatch(c *gin.Context) error {
	wait, err := readWaiting(c.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	f := form{(*requestBody).readJSON, decodeArray}
	if strings.EqualFold(c.ContentType(), "application/x-ndjson") {
		f.decode = decodeLines
	}
	ids, err := s.accept(c, f)
	if err != nil {
		return err
	}
	if statuses := s.awaitFinal(c, wait, ids); statuses != nil {
		return writeJSON(c, http.StatusOK, jsonType, &statusList{statuses})
	}
	body := append(make([]byte, 0, (len(ids)+1)*acceptedSize), `{"messages":[`...)
	for _, id := range ids {
		body = append(appendAccepted(body, id), ',')
	}
	writeBody(c, http.StatusAccepted, jsonType, append(body[:len(body)-1], "]}\n"...))
	return nil
}

const acceptedSize = len(`{"id":"00000000-0000-0000-0000-000000000000","status":"pending"},`)

func appendAccepted(buf []byte, id message.ID) []byte {
	return append(append(append(buf, `{"id":"`...), id.String()...), `","status":"pending"}`...)
}

// accept is the one path from a request to the spool. It returns once the
// messages are on disk.
func (s *Server) accept(c *gin.Context, f form) (ids []message.ID, err error) {
	span, saved := s.startSpan(c)
	defer func() {
		if err != nil {
			span.SetStatus(codes.Error, "refused")
		}
		span.End()
	}()
	if c.GetHeader("Idempotency-Key") != "" {
		var cs complaints
		cs.addParameter("Idempotency-Key", errNotBuilt)
		return nil, cs.problem()
	}

	body := requestBody{memory: s.memory}
	defer body.release()
	if err := f.read(&body, c); err != nil {
		return nil, err
	}
	batch := spool.NewBatch(len(body.data))
	defer batch.Release()
	err = f.decode(body.data, func(m *message.Message) {
		m.Trace = saved
		batch.Add(m)
	})
	if err != nil {
		return nil, err
	}
	body.dropData()
	if err := s.Spool.Accept(batch); err != nil {
		return nil, err
	}
	ids = make([]message.ID, batch.Len())
	for i := range ids {
		ids[i] = batch.ID(i)
	}
	return ids, nil
}

var serverSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

// startSpan continues the caller's trace, and returns what messages carry of it.
func (s *Server) startSpan(c *gin.Context) (trace.Span, message.Trace) {
	caller := message.Trace{Parent: c.GetHeader("Traceparent")}
	// The recommendation lets a longer state go, and each message stores a copy.
	if state := c.GetHeader("Tracestate"); len(state) <= 512 {
		caller.State = state
	}
	ctx, span := s.Tracer.Start(tracing.Resume(c.Request.Context(), caller), c.FullPath(), serverSpan...)
	if span.IsRecording() {
		span.SetName(c.Request.Method + " " + c.FullPath())
	}
	return span, tracing.Save(ctx)
}
