package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// Client calls a gateway and checks each response against openapi.yaml: an
// undocumented route, status, header or body is an [ErrContract].
type Client struct {
	URL  string // such as http://127.0.0.1:8080
	HTTP *http.Client

	unchecked bool
}

// NewClient returns a client of the gateway at url, fit for concurrent load.
func NewClient(url string) *Client {
	return &Client{URL: url, HTTP: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 1024, ExpectContinueTimeout: time.Minute},
		Timeout:   90 * time.Second, // beyond the longest ?wait
	}}
}

// Unchecked returns a client on the same connections that skips the check, for
// unknown routes and for load too heavy to validate.
func (c *Client) Unchecked() *Client { return &Client{URL: c.URL, HTTP: c.HTTP, unchecked: true} }

// Request is one call.
type Request struct {
	Method string
	Path   string      // with its query
	Header http.Header // may set Host
	Body   []byte
}

// Do makes a call. Any documented status, 4xx and 5xx too, is a response and not an error.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, r.Header)
	if name := r.Header.Get("Host"); name != "" {
		req.Host = name
	}
	return c.Send(req)
}

// Send is [Client.Do] for a request built by the caller, such as one with a streamed body.
func (c *Client) Send(req *http.Request) (*Response, error) {
	answer, err := c.HTTP.Do(req)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil {
		return nil, fmt.Errorf("read the answer to %s %s: %w", req.Method, req.URL.Path, err)
	}
	resp := &Response{Code: answer.StatusCode, Header: answer.Header, Body: body}
	if c.unchecked {
		return resp, nil
	}
	return resp, checkContract(req, resp)
}

// Get calls GET path.
func (c *Client) Get(ctx context.Context, path string) (*Response, error) {
	return c.Do(ctx, Request{Method: http.MethodGet, Path: path})
}

// Post calls POST path, with no content type.
func (c *Client) Post(ctx context.Context, path string, body []byte) (*Response, error) {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: path, Body: body})
}

// Status reads a message's status, waiting up to wait for it to be final.
func (c *Client) Status(ctx context.Context, id string, wait time.Duration) (Status, error) {
	path := "/v1/messages/" + id
	if wait > 0 {
		path += fmt.Sprintf("?wait=%dms", wait.Milliseconds())
	}
	resp, err := c.Get(ctx, path)
	if err != nil {
		return Status{}, err
	}
	return resp.Status()
}

// Response is a gateway's whole answer.
type Response struct {
	Code   int
	Header http.Header
	Body   []byte
}

// String gives the status code and the start of the body.
func (r *Response) String() string { return fmt.Sprintf("%d %.600s", r.Code, bytes.TrimSpace(r.Body)) }

// Succeeded reports whether the status code is 2xx.
func (r *Response) Succeeded() bool { return r.Code/100 == 2 }

// Status decodes a successful single publish or status read.
func (r *Response) Status() (Status, error) { return decode[Status](r, true) }

// Statuses decodes a successful batch publish.
func (r *Response) Statuses() ([]Status, error) {
	batch, err := decode[struct{ Messages []Status }](r, true)
	return batch.Messages, err
}

// Problem decodes a refusal.
func (r *Response) Problem() (Problem, error) { return decode[Problem](r, false) }

func decode[T any](r *Response, success bool) (T, error) {
	var value T
	if r.Succeeded() != success {
		return value, fmt.Errorf("unexpected answer: %s", r)
	}
	if err := json.Unmarshal(r.Body, &value); err != nil {
		return value, fmt.Errorf("decode %s: %w", r, err)
	}
	return value, nil
}
