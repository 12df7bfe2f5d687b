package broker

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// dialTimeout covers connecting and logging in. RabbitMQ takes 3 s to
	// refuse a wrong password.
	dialTimeout = 5 * time.Second
	// closeTimeout is how long a broker gets to acknowledge a goodbye.
	closeTimeout = 500 * time.Millisecond
)

// Link is one connection, on which one goroutine publishes. Only the methods
// that say so may be called from another.
type Link struct {
	endpoint *endpoint
	conn     *amqp.Connection
	socket   *socket

	publishing *channel // in confirm mode
	probing    *channel // in transaction mode

	retire  func()
	closed  chan struct{}
	watcher sync.WaitGroup
}

func dial(ctx context.Context, e *endpoint, name string) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	l := &Link{endpoint: e, closed: make(chan struct{})}
	handshakeEnded := func() bool { return true }
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)

	credentials := e.pool.credentials.Load()
	own := slices.IndexFunc(credentials.Addresses, func(a Address) bool { return a.hostPort == e.address })

	var err error
	l.conn, err = amqp.DialConfig(credentials.Addresses[own].url, amqp.Config{
		TLSClientConfig: credentials.TLS.Clone(), // the library writes the server's name into it
		Heartbeat:       e.pool.options.Heartbeat,
		Properties:      properties,
		Dial: func(network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			l.socket = newSocket(conn)
			handshakeEnded = context.AfterFunc(ctx, l.Abort)
			return l.socket, nil
		},
	})
	if err == nil {
		l.publishing, err = l.openPublishing()
	}
	if !handshakeEnded() {
		err = errNoAnswer // the library would call this a wrong password
	}
	if err != nil && l.socket != nil {
		l.Abort()
		l.socket.sender.Wait()
	}
	return l, err
}

// watch keeps the endpoint told of the link's state, even while the link's own
// goroutine is waiting on the broker.
func (l *Link) watch() {
	blocks := l.conn.NotifyBlocked(make(chan amqp.Blocking, 1))
	closes := l.conn.NotifyClose(make(chan *amqp.Error, 1))
	l.endpoint.opened(l)
	l.watcher.Go(func() {
		for block := range blocks {
			l.endpoint.setBlocked(l, block)
		}
		l.endpoint.closed(l, <-closes)
		close(l.closed)
	})
}

// Closed is closed once the connection has ended. Any goroutine may call it.
func (l *Link) Closed() <-chan struct{} { return l.closed }

// Blocked reports whether the link's broker has an alarm on. A connection is
// told only after it publishes, so one link's news counts for all. Any
// goroutine may call it.
func (l *Link) Blocked() bool { return l.endpoint.blocked.Load() }

// SameAddress reports whether two links go to one broker. Any goroutine may
// call it.
func (l *Link) SameAddress(other *Link) bool { return l.endpoint == other.endpoint }

// Retire has the pool dial a replacement, and leaves this link open. Any
// goroutine may call it.
func (l *Link) Retire() { l.retire() }

// Abort cuts the connection, which ends every wait on it. Any goroutine may
// call it.
func (l *Link) Abort() { _ = l.socket.Close() }

// Close ends the connection, and has the pool dial a replacement.
func (l *Link) Close() {
	timer := time.AfterFunc(closeTimeout, l.Abort)
	defer timer.Stop()
	_ = l.conn.Close() // the goodbye only keeps the broker's log quiet
	l.Abort()
	l.socket.sender.Wait()
	l.watcher.Wait()
	l.Retire()
}
