package api

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"spoolgate/internal/wire"
)

const (
	// readTimeout is for the headers and the start of the body, and then for
	// each further progressBytes.
	readTimeout = 10 * time.Second
	// writeTimeout leaves time to read an answer after the longest wait.
	writeTimeout = wire.MaxWait + 30*time.Second
	// idleTimeout outlasts those of common proxies, so that they close first.
	idleTimeout    = 2 * time.Minute
	maxConnections = 16384
	// maxHeaderBytes fits the raw form's 64 KiB of message headers.
	maxHeaderBytes = 96 << 10
)

// Serve answers requests until ctx is done, and then those under way for up
// to grace. It speaks HTTPS unless secure is nil, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, secure *tls.Config, handler http.Handler, grace time.Duration, logger *slog.Logger) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		logger.Warn("cutting off requests that did not finish in time")
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, server.Close())
	}
	return server.Close()
}
