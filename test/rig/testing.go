package rig

import (
	"context"
	"testing"
	"time"

	"spoolgate/test/internal/host"
)

// Until calls check until it returns nil. If ctx ends first, the error says
// what check last complained of.
func Until(ctx context.Context, check func() error) error { return host.Until(ctx, check) }

// Eventually fails the test unless check returns nil within timeout.
func Eventually(tb testing.TB, timeout time.Duration, check func() error) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), timeout)
	defer cancel()
	Must(tb, Until(ctx, check))
}

// Must fails the test at once if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// New starts a gateway that lasts as long as the test. A data race in it fails
// the test, and a failed test shows the end of its log.
func New(tb testing.TB, opts Options) *Gateway {
	tb.Helper()
	g := NewStopped(tb, opts)
	Must(tb, g.Start(tb.Context()))
	return g
}

// NewStopped is [New] without the start.
func NewStopped(tb testing.TB, opts Options) *Gateway {
	tb.Helper()
	g, err := Prepare(tb.Context(), opts)
	Must(tb, err)
	tb.Cleanup(func() {
		if tb.Failed() {
			const shown = 4 << 10
			logs := g.Logs()
			tb.Logf("end of the gateway's log:\n%s", logs[max(0, len(logs)-shown):])
		}
		if err := g.Close(); err != nil {
			tb.Error(err)
		}
	})
	return g
}
