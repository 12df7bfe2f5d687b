package cluster

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

// A request between replicas carries the sender's key owners and a signature.
// The signature covers the receiver's name, so that a wrong URL in the list of
// peers is an error and not a 404. It grants nothing: the receiver checks the
// caller's own credentials again.
const (
	SignatureHeader = "X-Gateway-Peer-Signature"
	ownersHeader    = "X-Gateway-Key-Owners"
	// VerdictHeader is on the answer, and tells a replica's from any other server's.
	VerdictHeader     = "X-Gateway-Peer-Verdict"
	accepted, refused = "accepted", "refused"
)

// ErrBadSignature refuses a request that claims to be from a peer.
var ErrBadSignature = errors.New("the request is not signed for this replica; check cluster.secret_file, cluster.name and cluster.peers")

func newTransport(clientTLS *tls.Config) *http.Transport {
	const connectTimeout = 2 * time.Second
	// Keep-alive probes find a peer that has vanished during a long wait.
	probes := net.KeepAliveConfig{Enable: true, Idle: 2 * time.Second, Interval: time.Second, Count: 3}
	return &http.Transport{ // with no Proxy, so that it dials nothing but peers
		DialContext:         (&net.Dialer{Timeout: connectTimeout, KeepAliveConfig: probes}).DialContext,
		TLSClientConfig:     clientTLS,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}

func signature(secret []byte, receiver string, r *http.Request) string {
	mac := hmac.New(sha256.New, secret)
	_, _ = io.WriteString(mac, receiver+"\n"+r.Header.Get(ownersHeader)+"\n"+r.Method+"\n"+r.URL.EscapedPath())
	return base64.RawStdEncoding.EncodeToString(mac.Sum(nil))
}

// Forwarded reports whether a request is from a peer, and so must go no further.
func Forwarded(r *http.Request) bool { return len(r.Header[SignatureHeader]) > 0 }

// Verify checks the signature of a request that is Forwarded.
func (c *Cluster) Verify(w http.ResponseWriter, r *http.Request) error {
	m, given := c.members.Load(), []byte(r.Header.Get(SignatureHeader))
	if !slices.ContainsFunc(m.secrets, func(secret []byte) bool { return hmac.Equal(given, []byte(signature(secret, m.layout.Name, r))) }) {
		w.Header().Set(VerdictHeader, refused)
		return ErrBadSignature
	}
	w.Header().Set(VerdictHeader, accepted)
	return nil
}

// UnreachableError says that a peer gave no answer of its own.
type UnreachableError struct {
	Peer string
	Err  error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("replica %s cannot be reached: %v", e.Peer, e.Err)
}

// route signs requests for one peer, and sends them nowhere else.
type route struct {
	members *Members
	peer    *Peer
}

func (rt route) RoundTrip(r *http.Request) (*http.Response, error) {
	m := rt.members
	if len(m.secrets) == 0 {
		return nil, errors.New("it has just left cluster.peers")
	}
	r.URL.Scheme, r.URL.Host, r.Host = rt.peer.url.Scheme, rt.peer.url.Host, ""
	r.Header.Set(ownersHeader, m.layout.owners())
	r.Header.Set(SignatureHeader, signature(m.secrets[0], rt.peer.Name, r))
	response, err := m.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	switch response.Header.Get(VerdictHeader) {
	case accepted:
		response.Header.Del(VerdictHeader)
		return response, nil
	case refused:
		err = ErrBadSignature
	default:
		err = errors.New("what answers at its URL is not a gateway's API; check cluster.peers")
	}
	return nil, errors.Join(err, response.Body.Close())
}

type buffers struct{ sync.Pool }

const bufferSize = 32 << 10

func (b *buffers) Get() []byte     { return b.Pool.Get().(*[bufferSize]byte)[:] }
func (b *buffers) Put(used []byte) { b.Pool.Put((*[bufferSize]byte)(used)) }

var proxyBuffers = &buffers{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

// Forward has a peer answer a request. After an error nothing was written to w.
func (c *Cluster) Forward(w http.ResponseWriter, r *http.Request, peer *Peer) (err error) {
	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			// The raw form can copy these, and keeps a semicolon in its query.
			pr.Out.URL.RawQuery = pr.In.URL.RawQuery
			for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := pr.In.Header[name]; ok {
					pr.Out.Header[name] = values
				}
			}
			pr.Out.Header.Del("Expect")
		},
		Transport:    route{c.members.Load(), peer},
		BufferPool:   proxyBuffers,
		ErrorLog:     slog.NewLogLogger(c.logger.Handler(), slog.LevelDebug),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = &UnreachableError{peer.Name, cause} },
	}).ServeHTTP(w, r)
	return err
}

// Ask posts JSON to a peer with a caller's credentials, and returns its answer.
func (c *Cluster) Ask(ctx context.Context, peer *Peer, path, authorization string, body []byte) (answer []byte, err error) {
	const timeout, longestAnswer = 5 * time.Second, 16 << 20
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, peer.url.ResolveReference(&url.URL{Path: path}).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if authorization != "" {
		r.Header.Set("Authorization", authorization)
	}
	response, err := route{c.members.Load(), peer}.RoundTrip(r)
	if err != nil {
		return nil, &UnreachableError{peer.Name, err}
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(io.LimitReader(response.Body, longestAnswer)); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %s", response.Status)
	}
	if err != nil {
		return nil, &UnreachableError{peer.Name, err}
	}
	return answer, nil
}
