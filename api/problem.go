package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"spoolgate/spool"
)

// problemCode is a problem's stable name, with its HTTP status.
type problemCode struct {
	name   string
	status int
}

var (
	codeInvalid             = problemCode{"invalid_request", http.StatusBadRequest}
	codeForbidden           = problemCode{"forbidden", http.StatusForbidden}
	codeNotFound            = problemCode{"not_found", http.StatusNotFound}
	codeMethodNotAllowed    = problemCode{"method_not_allowed", http.StatusMethodNotAllowed}
	codeTimeout             = problemCode{"request_timeout", http.StatusRequestTimeout}
	codeGone                = problemCode{"gone", http.StatusGone}
	codeTooLarge            = problemCode{"too_large", http.StatusRequestEntityTooLarge}
	codeUnsupportedEncoding = problemCode{"unsupported_encoding", http.StatusUnsupportedMediaType}
	codeOverloaded          = problemCode{"overloaded", http.StatusServiceUnavailable}
	codeSpoolFull           = problemCode{"spool_full", http.StatusServiceUnavailable}
	codeUnavailable         = problemCode{"unavailable", http.StatusServiceUnavailable}
)

// problem is an error as RFC 9457 has it.
type problem struct {
	Type   string       `json:"type"`
	Title  string       `json:"title"`
	Status int          `json:"status"`
	Code   string       `json:"code"`
	Detail string       `json:"detail"`
	Errors []fieldError `json:"errors,omitempty"`
}

func (p *problem) Error() string { return p.Detail }

func newProblem(code problemCode, format string, args ...any) *problem {
	return &problem{
		Type: "about:blank", Title: http.StatusText(code.status), Status: code.status,
		Code: code.name, Detail: fmt.Sprintf(format, args...),
	}
}

// fieldError says what is wrong with one field or parameter.
type fieldError struct {
	Pointer   string `json:"pointer"`
	Parameter string `json:"parameter,omitempty"`
	Detail    string `json:"detail"`
}

// maxFieldErrors bounds the answer to a batch in which every item is wrong.
const maxFieldErrors = 100

// complaints gathers what is wrong with a request, so that one answer has it all.
type complaints struct {
	errors   []fieldError
	tooLarge bool
}

func (cs *complaints) add(e fieldError) {
	if !cs.full() {
		cs.errors = append(cs.errors, e)
	}
}

func (cs *complaints) full() bool { return len(cs.errors) >= maxFieldErrors }

func (cs *complaints) addParameter(name string, err error) {
	cs.add(fieldError{Pointer: pointerTo(name), Parameter: shorten(name), Detail: err.Error()})
}

// problem returns nil if there are no complaints.
func (cs *complaints) problem() error {
	if len(cs.errors) == 0 {
		return nil
	}
	code := codeInvalid
	if cs.tooLarge {
		code = codeTooLarge
	}
	return cs.as(code)
}

func (cs *complaints) as(code problemCode) *problem {
	first := cs.errors[0]
	p := newProblem(code, "%s: %s", cmp.Or(first.Parameter, first.Pointer, "the request body"), first.Detail)
	if more := len(cs.errors) - 1; more > 0 {
		p.Detail += fmt.Sprintf(" (and %d more)", more)
	}
	p.Errors = cs.errors
	return p
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointerTo returns one step of a JSON pointer.
func pointerTo(name string) string { return "/" + pointerEscapes.Replace(shorten(name)) }

// shorten keeps an answer from repeating megabytes of a request.
func shorten(text string) string {
	const longest = 300
	if len(text) > longest {
		return text[:longest] + "…"
	}
	return text
}

func (s *Server) writeProblem(c *gin.Context, err error) {
	p, ok := errors.AsType[*problem](err)
	if !ok {
		p = spoolProblem(err)
	}
	if p.Status == http.StatusServiceUnavailable || p.Status == http.StatusTooManyRequests {
		c.Header("Retry-After", "1")
	}
	if err := writeJSON(c, p.Status, problemType, p); err != nil {
		s.Logger.Error("cannot encode a problem", "error", err)
	}
}

func spoolProblem(err error) *problem {
	if _, full := errors.AsType[*spool.FullError](err); full {
		return newProblem(codeSpoolFull, "%v", err)
	}
	switch {
	case errors.Is(err, spool.ErrNotFound):
		return newProblem(codeNotFound, "%v", err)
	case errors.Is(err, spool.ErrGone):
		return newProblem(codeGone, "%v", err)
	default: // the process is about to exit, and to log why
		return newProblem(codeUnavailable, "the spool has stopped; send the request again once the gateway is back")
	}
}
