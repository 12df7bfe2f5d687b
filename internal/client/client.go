// Package client calls a gateway's HTTP API, for the command line.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
)

// Options say where a gateway is and how to be let in.
type Options struct {
	URL string
	Key string
	TLS *tls.Config
	// Timeout bounds each call, apart from those whose work grows with the spool.
	Timeout time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	base    *url.URL
	key     string
	timeout time.Duration
	http    *http.Client
}

// New returns a client without calling the gateway.
func New(options Options) (*Client, error) {
	base, err := url.Parse(options.URL)
	// The URL is not quoted, in case it holds a password.
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, errors.New("the gateway's URL must look like http://HOST:PORT or https://HOST:PORT")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = options.TLS
	return &Client{base: base, key: options.Key, timeout: options.Timeout, http: &http.Client{
		Transport: transport,
		// Following one would turn a POST into a GET, and seem to succeed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// request is one call.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	// wait is how long the gateway is asked to hold its answer back.
	wait time.Duration
	// unbounded lifts the timeout.
	unbounded bool
}

// call makes a request and decodes its answer.
func call[Answer any](ctx context.Context, c *Client, r request) (answer Answer, err error) {
	var body bytes.Buffer
	if err := c.copy(ctx, r, &body); err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body.Bytes(), &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer as a gateway does: %w", c.base.Redacted(), err)
	}
	return answer, nil
}

// post is call for a request whose body is a question in JSON.
func post[Answer, Question any](ctx context.Context, c *Client, r request, question Question) (answer Answer, err error) {
	if r.body, err = json.Marshal(question); err != nil {
		return answer, err
	}
	r.method = http.MethodPost
	return call[Answer](ctx, c, r)
}

// copy makes a request and writes the body of a successful answer to w.
func (c *Client) copy(ctx context.Context, r request, w io.Writer) error {
	if !r.unbounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout+r.wait)
		defer cancel()
	}
	target := c.base.JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	maps.Copy(req.Header, r.header)
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return c.noAnswer(errors.Unwrap(err)) // the outer error repeats the whole request
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return readProblem(resp)
	}
	_, err = io.Copy(w, answerReader{c, resp.Body})
	return err
}

// answerReader tells an answer that broke off from a failure to write it down.
type answerReader struct {
	client *Client
	body   io.Reader
}

func (r answerReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.client.noAnswer(err)
	}
	return n, err
}

// Probe returns nil if the gateway answers a path such as /readyz with success.
func (c *Client) Probe(ctx context.Context, path string) error {
	return c.copy(ctx, request{method: http.MethodGet, path: path}, io.Discard)
}
