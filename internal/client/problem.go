package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"spoolgate/internal/wire"
)

// ProblemError is an answer that is not a success.
type ProblemError struct {
	// Its Code is empty if the answer is not a gateway's, but a proxy's for instance.
	wire.Problem
	RetryAfter time.Duration
}

// Error is always one line, though the detail may quote a message.
func (p *ProblemError) Error() string {
	detail := strings.ReplaceAll(p.Detail, "\n", `\n`)
	return fmt.Sprintf("%s (%d %s)", detail, p.Status, cmp.Or(p.Code, http.StatusText(p.Status)))
}

func readProblem(resp *http.Response) *ProblemError {
	const longestProblem = 1 << 20
	var p ProblemError
	if json.UnmarshalRead(io.LimitReader(resp.Body, longestProblem), &p.Problem) != nil || p.Code == "" {
		p.Problem = wire.Problem{Detail: "the answer is not a gateway's"}
	}
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")) // zero if there is none
	p.Status, p.RetryAfter = resp.StatusCode, time.Duration(seconds)*time.Second
	return &p
}

// errNoAnswer marks a request that may or may not have been acted on.
var errNoAnswer = errors.New("no answer")

func (c *Client) noAnswer(cause error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	// This is how crypto/tls reports that the server refused the handshake.
	op, ok := errors.AsType[*net.OpError](cause)
	if untrusted || (ok && op.Op == "remote error") || errors.Is(cause, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s: %w", c.base.Redacted(), cause)
	}
	return fmt.Errorf("%w from %s: %w", errNoAnswer, c.base.Redacted(), cause)
}

// Temporary reports whether the same call may succeed later.
func Temporary(err error) bool {
	if p, ok := errors.AsType[*ProblemError](err); ok {
		return p.Status == http.StatusTooManyRequests || p.Status >= http.StatusInternalServerError
	}
	return errors.Is(err, errNoAnswer)
}

// Retry repeats a call that is safe to repeat, for as long as its failure is
// temporary and patience lasts. It tells retrying of each failure but the last.
func Retry[T any](ctx context.Context, patience time.Duration, retrying func(error), try func() (T, error)) (T, error) {
	deadline := time.Now().Add(patience)
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 5*time.Second
	for {
		result, err := try()
		pause := pauses.NextBackOff()
		if p, ok := errors.AsType[*ProblemError](err); ok {
			pause = max(pause, p.RetryAfter)
		}
		if !Temporary(err) || ctx.Err() != nil || time.Until(deadline) < pause {
			return result, err
		}
		retrying(err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return result, err
		}
	}
}
