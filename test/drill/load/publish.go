package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"
	"time"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

// A publication is a call that is in the history, and can be sent as often as its keys allow.
type publication struct {
	Call
	sent    history.Request
	request rig.Request
}

// Publish makes one call and records it. An error reply is a [*ProblemError].
func (c *Client) Publish(ctx context.Context, call Call) (history.Request, error) {
	p, err := c.prepare(call)
	if err == nil {
		err = c.attempt(ctx, p)
	}
	if storedNothing(err) {
		c.History.Refuse(p.sent)
	}
	return p.sent, err
}

// insist sends a keyed publication until it succeeds or ctx ends, and reports whether it succeeded.
func (c *Client) insist(ctx context.Context, p publication) bool {
	const pause = 20 * time.Millisecond
	for refused := true; ; {
		err := c.attempt(context.WithoutCancel(ctx), p)
		if err == nil {
			return true
		}
		refused = refused && storedNothing(err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if refused {
				c.History.Refuse(p.sent)
			}
			return false
		}
	}
}

func storedNothing(err error) bool {
	problem, answered := errors.AsType[*ProblemError](err)
	return answered && problem.storedNothing() || errors.Is(err, syscall.ECONNREFUSED)
}

func (c *Client) prepare(call Call) (p publication, err error) {
	var envelopes []envelope
	p.Call = call
	p.sent = c.History.Begin(max(call.Count, 1), func(serial history.Serial) history.Message {
		message := call.Source(serial)
		body := Body(serial, message.Size)
		e := envelope{Message: message, Body: string(body)}
		if call.Keyed {
			e.IdempotencyKey = fmt.Sprint("message-", serial)
		}
		envelopes = append(envelopes, e)
		return message.expectation(body)
	})
	p.request, err = call.encode(envelopes)
	return p, err
}

// attempt sends a publication once, and records a success.
func (c *Client) attempt(ctx context.Context, p publication) error {
	asked := time.Now()
	response, err := c.api.Do(ctx, p.request)
	if err != nil {
		return err
	}
	statuses, ok := p.decode(response)
	if !ok || len(statuses) != p.sent.Count {
		return c.countProblem(response)
	}
	ids := make([]string, p.sent.Count)
	for i, status := range statuses {
		ids[i] = status.ID
		if response.Code == http.StatusOK { // A 202 carries no full status.
			c.see(p.sent.First+history.Serial(i), status, asked)
		}
	}
	c.History.Accept(p.sent, ids)
	return nil
}

func (c *Client) countProblem(response *rig.Response) error {
	problem, err := response.Problem()
	if err != nil {
		problem = rig.Problem{Status: response.Code, Code: malformed, Detail: err.Error()}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems[problem.Code]++
	return &ProblemError{Problem: problem, RetryAfter: response.Header.Get("Retry-After")}
}
