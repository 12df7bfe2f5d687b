// Package fault makes a network and a disk that fail on demand.
package fault

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Link is the condition of the network behind a [Proxy].
type Link int

const (
	// Healthy passes everything.
	Healthy Link = iota
	// Cut resets every connection, present and future.
	Cut
	// BlackHole passes nothing, not even a close, and lets buffers fill.
	BlackHole
	// RepliesStalled passes what the client sends and holds back the replies.
	RepliesStalled
)

// Proxy forwards loopback connections over a link that can be broken.
//
// Toxiproxy does not fit: its timeout toxic drains the socket and passes a
// close on, so a client never meets the blocked write of a real black hole.
type Proxy struct {
	listener net.Listener
	upstream string
	running  sync.WaitGroup

	dials atomic.Int64

	mu      sync.Mutex
	link    Link
	changed *sync.Cond
	open    map[net.Conn]bool
}

// NewProxy starts a healthy proxy to upstream that ends with the test.
func NewProxy(t *testing.T, upstream string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{listener: listener, upstream: upstream, open: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.dials.Add(1)
			p.running.Go(func() { p.serve(t.Context(), client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Set(Cut)
		p.running.Wait()
	})
	return p
}

// Addr returns the host and port that clients dial.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Dials counts the connections that clients have made.
func (p *Proxy) Dials() int { return int(p.dials.Load()) }

// Set puts the link in a new condition. What was held back flows on if it may.
func (p *Proxy) Set(link Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link = link
	if link == Cut {
		for conn := range p.open {
			reset(conn)
		}
		clear(p.open)
	}
	p.changed.Broadcast()
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer p.forget(client)
	if !p.track(client) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.upstream)
	if err != nil {
		return
	}
	defer p.forget(server)
	if !p.track(server) {
		return
	}
	var replies sync.WaitGroup
	replies.Go(func() { p.pump(client, server, true) })
	p.pump(server, client, false)
	replies.Wait()
}

// pump copies one direction until it ends, then passes the close on.
func (p *Proxy) pump(to io.WriteCloser, from io.Reader, isReply bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.awaitPassage(isReply)
		if _, writeErr := to.Write(buffer[:n]); readErr != nil || writeErr != nil {
			return
		}
	}
}

func (p *Proxy) awaitPassage(isReply bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.link == BlackHole || (p.link == RepliesStalled && isReply) {
		p.changed.Wait()
	}
}

// track puts conn within reach of a cut, and reports false during one.
func (p *Proxy) track(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[conn] = true
	return p.link != Cut
}

func (p *Proxy) forget(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, conn)
	reset(conn)
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
