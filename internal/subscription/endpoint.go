package subscription

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	maxDialTime = 5 * time.Second
	idleTimeout = 30 * time.Second
	// excerptBytes of a refusal's body are kept as the message's last error.
	excerptBytes = 256
	// maxAnswerBytes of a body are read, so that its connection can be used again.
	maxAnswerBytes = 64 << 10
)

// endpoint is the HTTP service that a subscription pushes to.
type endpoint struct {
	url     *url.URL
	address string // host and port
	timeout time.Duration
	signers []*webhooks.Webhook
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	// transport is used without a client, which would follow a redirect with a
	// GET and no body, and put the URL in its errors.
	transport *http.Transport
	// redact hides the URL in an answer that repeats it.
	redact *strings.Replacer
}

func newEndpoint(s *Settings) (*endpoint, error) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") { // the error would quote it
		return nil, errors.New("url must be of the form http[s]://host:port/path")
	}
	e := &endpoint{url: u, timeout: s.Timeout, redact: redactor(u)}
	for secret := range strings.FieldsSeq(s.Secrets) {
		signer, err := webhooks.NewWebhook(secret)
		if err != nil {
			return nil, errors.New("secret_file must hold secrets of the form whsec_BASE64, one a line")
		}
		e.signers = append(e.signers, signer)
	}

	// A dial must end before its request does, or it would count as an attempt.
	dialer, port := &net.Dialer{Timeout: min(maxDialTime, s.Timeout/2)}, "80"
	e.connect = dialer.DialContext
	if u.Scheme == "https" {
		secure := &tls.Dialer{NetDialer: dialer, Config: &tls.Config{}}
		if s.Roots != "" {
			if secure.Config.RootCAs = x509.NewCertPool(); !secure.Config.RootCAs.AppendCertsFromPEM([]byte(s.Roots)) {
				return nil, errors.New("ca_file holds no PEM certificate")
			}
		}
		e.connect, port = secure.DialContext, "443"
	} else if s.Roots != "" {
		return nil, errors.New("ca_file is for an https url")
	}
	port = cmp.Or(u.Port(), port)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errors.New("url has a port over 65535")
	}
	e.address = net.JoinHostPort(u.Hostname(), port)
	e.transport = &http.Transport{
		DialContext: e.dial, DialTLSContext: e.dial, DisableCompression: true,
		MaxIdleConnsPerHost: s.Concurrency, IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxAnswerBytes,
	}
	return e, nil
}

func redactor(u *url.URL) *strings.Replacer {
	password, _ := u.User.Password()
	parts := []string{u.EscapedPath(), u.Path, u.RawQuery, password}
	if u.User != nil {
		parts = append(parts, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	var pairs []string
	for _, part := range parts {
		if len(part) > 1 {
			pairs = append(pairs, part, "…")
		}
	}
	return strings.NewReplacer(pairs...)
}

// origin is the part of the URL that is fit to show.
func (e *endpoint) origin() string { return e.url.Scheme + "://" + e.url.Host }

// unreachableError means that nothing was sent, so no message is at fault.
type unreachableError struct{ error }

func isUnreachable(err error) bool {
	_, ok := errors.AsType[unreachableError](err)
	return ok
}

func (e *endpoint) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := e.connect(ctx, network, address)
	if err != nil {
		return nil, unreachableError{err}
	}
	return conn, nil
}

// probe connects, and sends no request.
func (e *endpoint) probe(ctx context.Context) error {
	conn, err := e.dial(ctx, "tcp", e.address)
	if err == nil {
		_ = conn.Close() // that it opened is the answer
	}
	return err
}

// refusalError is an answer other than 2xx.
type refusalError struct {
	status  int
	excerpt string
}

func (e *refusalError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", e.status, e.excerpt), ": ")
}

// mayPass reports whether a later attempt could succeed.
func mayPass(err error) bool {
	refusal, answered := errors.AsType[*refusalError](err)
	return !answered || refusal.status/100 == 5 ||
		refusal.status == http.StatusRequestTimeout || refusal.status == http.StatusTooManyRequests
}

// post makes one attempt, and returns nil for a 2xx.
func (e *endpoint) post(ctx context.Context, header http.Header, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	request := http.Request{Method: http.MethodPost, URL: e.url, Header: header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
	}
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	e.sign(header, body)

	answer, err := e.transport.RoundTrip(request.WithContext(ctx))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %v", e.timeout)
	} else if err != nil {
		return err
	}
	defer answer.Body.Close()
	// The status has decided, whatever becomes of the body. That of a 101 would
	// outlast the timeout.
	var text []byte
	if answer.Body != http.NoBody && answer.StatusCode != http.StatusSwitchingProtocols {
		text, _ = io.ReadAll(io.LimitReader(answer.Body, maxAnswerBytes))
	}
	if answer.StatusCode/100 == 2 {
		return nil
	}
	return &refusalError{answer.StatusCode, excerpt(e.redact.Replace(string(text)))}
}

func excerpt(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), excerptBytes)], "")), " ")
}

// sign adds the headers of the Standard Webhooks specification.
func (e *endpoint) sign(header http.Header, body []byte) {
	if len(e.signers) == 0 {
		return
	}
	id, now := header.Get("X-Gateway-Id"), time.Now()
	signatures := make([]string, len(e.signers))
	for i, signer := range e.signers {
		signatures[i], _ = signer.Sign(id, now, body) // it cannot fail
	}
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
}
