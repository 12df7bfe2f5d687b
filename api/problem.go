package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"spoolgate/internal/cluster"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

// problemCode is a problem's stable name, with its HTTP status.
type problemCode struct {
	name   string
	status int
}

var (
	codeInvalid             = problemCode{"invalid_request", http.StatusBadRequest}
	codeUnauthorized        = problemCode{"unauthorized", http.StatusUnauthorized}
	codeForbidden           = problemCode{"forbidden", http.StatusForbidden}
	codeNotFound            = problemCode{"not_found", http.StatusNotFound}
	codeMethodNotAllowed    = problemCode{"method_not_allowed", http.StatusMethodNotAllowed}
	codeTimeout             = problemCode{"request_timeout", http.StatusRequestTimeout}
	codeConflict            = problemCode{"conflict", http.StatusConflict}
	codeGone                = problemCode{"gone", http.StatusGone}
	codeTooLarge            = problemCode{"too_large", http.StatusRequestEntityTooLarge}
	codeUnsupportedEncoding = problemCode{"unsupported_encoding", http.StatusUnsupportedMediaType}
	codeKeyReused           = problemCode{"idempotency_conflict", http.StatusUnprocessableEntity}
	codeRateLimited         = problemCode{"rate_limited", http.StatusTooManyRequests}
	codeShareExceeded       = problemCode{"share_exceeded", http.StatusTooManyRequests}
	codeInternal            = problemCode{"internal", http.StatusInternalServerError}
	codeDraining            = problemCode{"draining", http.StatusServiceUnavailable}
	codeReplicaUnreachable  = problemCode{"replica_unreachable", http.StatusServiceUnavailable}
	codeKeyOwnersDiffer     = problemCode{"key_owners_differ", http.StatusServiceUnavailable}
	codeOverloaded          = problemCode{"overloaded", http.StatusServiceUnavailable}
	codeSpoolFull           = problemCode{"spool_full", http.StatusServiceUnavailable}
	codeUnavailable         = problemCode{"unavailable", http.StatusServiceUnavailable}
)

// problem is an error that knows its answer.
type problem struct {
	wire.Problem
	retryAfter time.Duration
}

func (p *problem) Error() string { return p.Detail }

func newProblem(code problemCode, format string, args ...any) *problem {
	return &problem{Problem: wire.Problem{
		Type: "about:blank", Title: http.StatusText(code.status), Status: code.status,
		Code: code.name, Detail: fmt.Sprintf(format, args...),
	}}
}

// refuse answers with a problem, and then reads what is left of a long body, until
// the read deadline. net/http would hang up, and a client that writes all before
// it reads would see only that.
func (s *Server) refuse(c *gin.Context, body io.Reader, err error) {
	s.writeProblem(c, err)
	if size := c.Request.ContentLength; size < 0 || size > freeBytes {
		c.Writer.Flush()
		_, _ = io.CopyN(io.Discard, body, 2*maxRequestBytes) // its end is the usual error
	}
}

// writeProblem is the one place where errors become answers.
func (s *Server) writeProblem(c *gin.Context, err error) {
	p := s.problemFor(err)
	s.countRefusals(p.Code, 1)
	isManagement := strings.HasPrefix(c.Request.URL.Path, managementPrefix)
	switch p.Status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		c.Header("Retry-After", strconv.Itoa(int(p.retryAfter/time.Second)+1))
	case http.StatusUnauthorized:
		// Offering Basic everywhere would have a browser prompt over the console.
		if c.Header("WWW-Authenticate", `Bearer realm="spoolgate"`); isManagement {
			c.Header("WWW-Authenticate", `Basic realm="spoolgate"`)
		}
	}
	if isManagement {
		err = writeJSON(c, p.Status, p.asManagement())
	} else {
		err = writeJSONAs(c, p.Status, problemType, &p.Problem)
	}
	if err != nil {
		s.Logger.Error("cannot encode a problem", "error", err)
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

var codesOfErrors = []struct {
	err  error
	code problemCode
}{
	{spool.ErrNotFound, codeNotFound},
	{spool.ErrGone, codeGone},
	{spool.ErrNoBody, codeGone},
	{spool.ErrInFlight, codeConflict},
	{spool.ErrSettled, codeConflict},
	{spool.ErrNotDead, codeConflict},
	{spool.ErrCorrupt, codeConflict},
	{spool.ErrTooManyPauses, codeConflict},
	{spool.ErrDraining, codeDraining},
}

func (s *Server) problemFor(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	for _, known := range codesOfErrors {
		if errors.Is(err, known.err) {
			return newProblem(known.code, "%v", err)
		}
	}
	switch {
	case is[*spool.FullError](err):
		return newProblem(codeSpoolFull, "%v", err)
	case is[*spool.ShareError](err):
		return newProblem(codeShareExceeded, "%v", err)
	case is[*cluster.UnreachableError](err):
		return newProblem(codeReplicaUnreachable, "%v", err)
	case is[*cluster.DisagreementError](err):
		return newProblem(codeKeyOwnersDiffer, "%v", err)
	}
	select {
	case <-s.Spool.Done(): // the process is about to exit, and to log why
		return newProblem(codeUnavailable, "the spool has stopped; send the request again once the gateway is back")
	default:
		s.Logger.Error("request failed", "error", err)
		return newProblem(codeInternal, "the request failed; the gateway's log says why")
	}
}
