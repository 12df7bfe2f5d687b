package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"spoolgate/broker"
	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/config"
)

// reloadInterval is how often the files are read again. Kubernetes changes a
// mounted secret by swapping a link, and sends no signal.
const reloadInterval = 2 * time.Second

// settleTime is how long changed files must stay as they are.
const settleTime = 100 * time.Millisecond

// reloader keeps keys, certificates, broker credentials and peers up to date.
// A reload is applied whole or not at all.
type reloader struct {
	source  *config.Source
	logger  *slog.Logger
	pool    *broker.Pool
	cluster *cluster.Cluster

	current atomic.Pointer[Setup]
	callers atomic.Pointer[access.Callers]
	failure atomic.Pointer[error]
}

func (r *reloader) store(setup *Setup) {
	r.current.Store(setup)
	r.callers.Store(setup.callers)
}

// serverTLS returns nil for plain HTTP.
func (r *reloader) serverTLS() *tls.Config {
	if r.current.Load().serverTLS == nil {
		return nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return r.current.Load().serverTLS, nil }}
}

func (r *reloader) lastError() error {
	if failure := r.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (r *reloader) observe(meter metric.Meter) error {
	_, err := meter.Int64ObservableGauge("gateway.reload.failed",
		metric.WithDescription("1 while the settings on disk cannot be applied, and the old ones are in force."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			if r.lastError() != nil {
				o.Observe(1)
			} else {
				o.Observe(0)
			}
			return nil
		}))
	return err
}

func (r *reloader) run(ctx context.Context, asked <-chan os.Signal) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-asked:
		case <-ctx.Done():
			return
		}
		err := r.reload(ctx)
		if err == nil {
			r.failure.Store(nil)
			continue
		}
		err = fmt.Errorf("the settings were not reloaded, and the old ones stay in force: %w", err)
		if last := r.failure.Swap(&err); last == nil || (*last).Error() != err.Error() {
			r.logger.Error("reload failed", "error", err)
		}
	}
}

func (r *reloader) reload(ctx context.Context) error {
	old := r.current.Load()
	next, err := load(r.source, old.callers)
	if err != nil || next.sameAs(old) {
		return err
	}
	// A file that is caught half written may be valid, and allow too much.
	select {
	case <-time.After(settleTime):
	case <-ctx.Done():
		return nil
	}
	if again, err := load(r.source, old.callers); err != nil || !again.sameAs(next) {
		return err
	}
	if err := checkReloadable(old, next); err != nil {
		return err
	}
	r.store(next)
	r.pool.Reload(next.Broker)
	r.cluster.Reload(next.members)
	r.logger.Info("settings reloaded")
	return nil
}

func (s *Setup) sameAs(other *Setup) bool {
	return reflect.DeepEqual(s.Config, other.Config) && maps.Equal(s.files, other.files)
}

func checkReloadable(old, next *Setup) error {
	switch changed := old.Config.NeedsRestartFor(next.Config); {
	case len(changed) > 0:
		return fmt.Errorf("a change to %v needs a restart", changed)
	case old.VHost() != next.VHost() || !slices.Equal(broker.Hosts(old.Broker.Addresses), broker.Hosts(next.Broker.Addresses)):
		return errors.New("a change to the brokers' hosts or vhost needs a restart")
	case !reflect.DeepEqual(old.topology, next.topology) || !reflect.DeepEqual(old.Subscriptions, next.Subscriptions):
		return errors.New("a change to the topology or the subscriptions needs a restart")
	case (old.serverTLS == nil) != (next.serverTLS == nil):
		return errors.New("turning HTTPS on or off needs a restart")
	case next.callers.Keyless() && !old.callers.Keyless():
		return errors.New("removing every caller needs a restart")
	default:
		return nil
	}
}
