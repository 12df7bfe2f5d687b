package load

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"spoolgate/test/drill/history"
	"spoolgate/test/rig"
)

// Client calls a gateway and records each call in its history.
type Client struct {
	History history.History

	api *rig.Client
	// firstOpen is the first serial whose status is still read.
	firstOpen atomic.Int64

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

// malformed is the code of a reply that is neither a success nor a problem.
const malformed = "malformed reply"

// ProblemError is an error reply to a publish.
type ProblemError struct {
	rig.Problem
	RetryAfter string
}

func (p *ProblemError) Error() string { return fmt.Sprintf("%d %s: %s", p.Status, p.Code, p.Detail) }

// storedNothing includes the two server errors that are decided before a commit.
func (p *ProblemError) storedNothing() bool {
	return p.Status < http.StatusInternalServerError && p.Code != malformed || p.Code == "spool_full" || p.Code == "overloaded"
}

// Status reads and records the status of a message that has an ID, waiting up
// to wait for it to be final.
func (c *Client) Status(ctx context.Context, serial history.Serial, wait time.Duration) (rig.Status, error) {
	asked := time.Now()
	response, err := c.api.Get(ctx, c.pathOf(serial)+"?"+waitQuery(wait).Encode())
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

// lookUp reads and records many statuses at once.
func (c *Client) lookUp(ctx context.Context, records []*history.Record) error {
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID
	}
	question, err := json.Marshal(map[string][]string{"ids": ids})
	if err != nil {
		return err
	}
	asked := time.Now()
	response, err := c.api.Post(ctx, "/v1/messages/lookup", question)
	if err != nil {
		return err
	}
	statuses, err := response.Statuses()
	if err != nil || len(statuses) != len(ids) {
		return fmt.Errorf("a lookup of %d messages got %s", len(ids), response)
	}
	for i, status := range statuses {
		if status.ID != ids[i] { // It is null.
			status = rig.Status{Status: string(history.Unknown)}
		}
		c.see(records[i].Serial, status, asked)
	}
	return nil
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

// Cancel tries to withdraw a message that has an ID, and records the status if that succeeds.
func (c *Client) Cancel(ctx context.Context, serial history.Serial) error {
	asked := time.Now()
	response, err := c.api.Post(ctx, c.pathOf(serial)+"/cancel", nil)
	if err != nil {
		return err
	}
	status, err := response.Status()
	if err == nil {
		c.see(serial, status, asked)
	}
	return err
}

func (c *Client) pathOf(serial history.Serial) string {
	return "/v1/messages/" + c.History.Record(serial).ID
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
