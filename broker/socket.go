package broker

import (
	"net"
	"sync"
)

// socket is a connection whose Write never blocks: it buffers, and a goroutine
// of its own sends.
//
//  1. A broker that stops reading, as it does in an alarm, cannot hang the
//     library, which writes under locks and ignores contexts.
//  2. A burst of publishes costs one system call and not one each.
//  3. The buffer is bounded by the relay's limit on unconfirmed bytes.
type socket struct {
	net.Conn

	mu      sync.Mutex
	changed sync.Cond
	chunks  []*chunk
	corked  bool
	closed  bool

	sender sync.WaitGroup
}

type chunk struct {
	size int
	data [64 << 10]byte
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn}
	s.changed.L = &s.mu
	s.sender.Go(s.send)
	return s
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	for rest := p; len(rest) > 0; {
		if n := len(s.chunks); n == 0 || s.chunks[n-1].size == len(chunk{}.data) {
			s.chunks = append(s.chunks, spareChunks.Get().(*chunk))
		}
		last := s.chunks[len(s.chunks)-1]
		copied := copy(last.data[last.size:], rest)
		last.size += copied
		rest = rest[copied:]
	}
	if s.sendable() {
		s.changed.Signal()
	}
	return len(p), nil
}

// cork holds back less than a chunk of data while it is on.
func (s *socket) cork(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = on
	if s.sendable() {
		s.changed.Signal()
	}
}

func (s *socket) sendable() bool {
	return len(s.chunks) > 1 || (len(s.chunks) == 1 && !s.corked)
}

func (s *socket) send() {
	var chunks []*chunk
	var vector net.Buffers
	for {
		s.mu.Lock()
		for !s.closed && !s.sendable() {
			s.changed.Wait()
		}
		closed := s.closed
		chunks, s.chunks = s.chunks, chunks[:0]
		s.mu.Unlock()
		if closed {
			return
		}

		vector = vector[:0]
		for _, c := range chunks {
			vector = append(vector, c.data[:c.size])
		}
		unsent := vector // WriteTo consumes its receiver
		if _, err := unsent.WriteTo(s.Conn); err != nil {
			_ = s.Close() // the library learns of it from its next read
		}
		for _, c := range chunks {
			c.size = 0
			spareChunks.Put(c)
		}
		clear(chunks)
	}
}

// Close drops what is unsent. It also ends every call that waits on the peer.
func (s *socket) Close() error {
	s.mu.Lock()
	s.closed = true
	s.changed.Signal()
	s.mu.Unlock()
	return s.Conn.Close()
}
