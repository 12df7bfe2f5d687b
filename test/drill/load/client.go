package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"syscall"
	"time"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

// Client calls a gateway and records each call in its history.
type Client struct {
	History history.History

	api *rig.Client

	mu       sync.Mutex
	problems map[string]int
}

// NewClient records the calls that it makes through api. It leaves out the
// check against the API description, which would cost most of the load.
func NewClient(api *rig.Client) *Client {
	return &Client{api: api.Unchecked(), problems: map[string]int{}}
}

// Problems counts the error replies to publishes so far, by code.
func (c *Client) Problems() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.problems)
}

// ProblemError is an error reply to a publish.
type ProblemError struct {
	rig.Problem
	RetryAfter string
}

func (p *ProblemError) Error() string { return fmt.Sprintf("%d %s: %s", p.Status, p.Code, p.Detail) }

// storedNothing includes the two server errors that are decided before a commit.
func (p *ProblemError) storedNothing() bool {
	return p.Status < http.StatusInternalServerError || p.Code == "spool_full" || p.Code == "overloaded"
}

// Status reads and records the status of a message that has an ID, waiting up
// to wait for it to be final.
func (c *Client) Status(ctx context.Context, serial history.Serial, wait time.Duration) (rig.Status, error) {
	asked := time.Now()
	response, err := c.api.Get(ctx, "/v1/messages/"+c.History.Record(serial).ID+"?"+waitQuery(wait).Encode())
	if err != nil {
		return rig.Status{}, err
	}
	status := rig.Status{Status: string(history.Unknown)}
	if response.Code != http.StatusNotFound && response.Code != http.StatusGone {
		if status, err = response.Status(); err != nil {
			return status, err
		}
	}
	c.see(serial, status, asked)
	return status, nil
}

func (c *Client) see(serial history.Serial, status rig.Status, asked time.Time) {
	c.History.See(serial, history.Sighting{
		Status: history.Status{
			State:           history.State(status.Status),
			Reason:          status.Reason.Code,
			MaybeDuplicated: status.MaybeDuplicated,
		},
		Asked:    asked,
		Answered: time.Now(),
	})
}

// Publish makes one call and records it. An error reply is a [*ProblemError].
func (c *Client) Publish(ctx context.Context, call Call) (history.Request, error) {
	var envelopes []envelope
	sent := c.History.Begin(max(call.Count, 1), func(serial history.Serial) history.Message {
		message := call.Source(serial)
		body := Body(serial, message.Size)
		envelopes = append(envelopes, envelope{Message: message, Body: string(body)})
		return history.Message{Body: history.DigestOf(body), Queue: message.Queue, MayDieOf: message.MayDieOf}
	})
	request, err := call.encode(envelopes)
	if err != nil {
		return sent, err
	}

	asked := time.Now()
	response, err := c.api.Do(ctx, request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		c.History.Refuse(sent)
	}
	if err != nil {
		return sent, err
	}
	statuses, ok := call.decode(response)
	if !ok || len(statuses) != sent.Count {
		return sent, c.recordProblem(sent, response)
	}
	ids := make([]string, sent.Count)
	for i, status := range statuses {
		ids[i] = status.ID
		if response.Code == http.StatusOK { // A 202 carries no full status.
			c.see(sent.First+history.Serial(i), status, asked)
		}
	}
	c.History.Accept(sent, ids)
	return sent, nil
}

func (c *Client) recordProblem(sent history.Request, response *rig.Response) error {
	problem, err := response.Problem()
	if err != nil {
		problem = rig.Problem{Status: response.Code, Code: "malformed reply", Detail: err.Error()}
	}
	failure := &ProblemError{Problem: problem, RetryAfter: response.Header.Get("Retry-After")}
	if err == nil && failure.storedNothing() {
		c.History.Refuse(sent)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems[problem.Code]++
	return failure
}

// Await reads a message's status until it is final.
func (c *Client) Await(ctx context.Context, serial history.Serial) (rig.Status, error) {
	for {
		status, err := c.Status(ctx, serial, time.Second)
		if err != nil {
			return status, fmt.Errorf("awaiting %s: %w", c.History.Record(serial), err)
		}
		if status.Final() {
			return status, nil
		}
	}
}

// Deliver publishes one message and waits until it is acked.
func (c *Client) Deliver(ctx context.Context, message Message) error {
	sent, err := c.Publish(ctx, Call{Source: Always(message)})
	if err != nil {
		return err
	}
	status, err := c.Await(ctx, sent.First)
	if err == nil && status.Status != rig.Acked {
		return fmt.Errorf("a good message ended as %+v", status)
	}
	return err
}
