// Package app wires the gateway together: it opens each part in turn, runs
// them, and closes them in reverse.
package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spoolgate/api"
	"spoolgate/broker"
	"spoolgate/internal/cluster"
	"spoolgate/internal/config"
	"spoolgate/internal/relay"
	"spoolgate/internal/subscription"
	"spoolgate/internal/telemetry"
	"spoolgate/internal/topology"
	"spoolgate/spool"
)

// Options are what the process gives the gateway.
type Options struct {
	Source  *config.Source
	Version string
	Log     io.Writer
	// Reload asks for the settings to be read again at once.
	Reload <-chan os.Signal
}

// The parts of the shutdown grace period. The rest is for the last commit.
const (
	requestsShare  = 0.4
	confirmsShare  = 0.3
	telemetryShare = 0.1
)

// gateway is the parts, as far as they are open.
type gateway struct {
	Options
	setup     *Setup
	logger    *slog.Logger
	telemetry *telemetry.Telemetry
	pool      *broker.Pool
	spool     *spool.Spool
	cluster   *cluster.Cluster
	reloader  *reloader

	subscriptions subscription.Set

	closers []func() error
}

// Run serves until ctx is done or the spool fails.
func Run(ctx context.Context, options Options) (err error) {
	g := &gateway{Options: options}
	if g.setup, err = Load(options.Source); err != nil {
		return err
	}
	g.logger = slog.New(slog.NewJSONHandler(options.Log, &slog.HandlerOptions{Level: g.setup.Config.LogLevel}))
	defer func() {
		for _, closePart := range slices.Backward(g.closers) {
			err = errors.Join(err, closePart())
		}
	}()
	// The parts outlive the listeners, to deliver what their last requests bring.
	lasting := context.WithoutCancel(ctx)
	for _, open := range []func(context.Context) error{g.openTelemetry, g.openSpool, g.startRelay, g.startCluster} {
		if err := open(lasting); err != nil {
			return err
		}
	}
	// These stop with the listeners, and within the same share of the grace.
	if err := g.startSubscriptions(ctx); err != nil {
		return err
	}
	return g.serve(ctx)
}

func (g *gateway) grace(share float64) time.Duration {
	return time.Duration(float64(g.setup.Config.ShutdownGrace) * share)
}

// background starts a part that runs until it is closed.
func (g *gateway) background(ctx context.Context, run func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	g.closers = append(g.closers, func() error {
		cancel()
		running.Wait()
		return nil
	})
}

func (g *gateway) openTelemetry(ctx context.Context) (err error) {
	if g.telemetry, err = telemetry.New(ctx, g.Version, g.logger); err != nil {
		return fmt.Errorf("telemetry: %w", err)
	}
	g.closers = append(g.closers, func() error {
		ctx, cancel := context.WithTimeout(ctx, g.grace(telemetryShare))
		defer cancel()
		if err := g.telemetry.Shutdown(ctx); err != nil {
			g.logger.Warn("telemetry export failed", "error", err)
		}
		return nil
	})
	return nil
}

// SpoolOptions are those that the settings decide.
func (s *Setup) SpoolOptions() spool.Options {
	cfg := s.Config
	return spool.Options{
		Dir:       cfg.Spool.Dir,
		MaxBytes:  cfg.Spool.MaxBytes,
		Retention: spool.Retention(cfg.Retention),
		Identity:  spool.Identity{Replica: cfg.Cluster.Name, VHost: s.VHost()},
		Adopt:     cfg.Spool.Adopt,
		KeyOwners: s.layout().OwnersLabel(),
		MaxRate:   cfg.MaxRate,
	}
}

// openSpool makes the pool too, which statuses ask why messages wait.
func (g *gateway) openSpool(context.Context) (err error) {
	g.pool, err = broker.NewPool(g.setup.Broker, broker.Options{
		Heartbeat:  g.setup.Config.AMQP.Heartbeat,
		ClientName: "spoolgate " + g.setup.Config.Cluster.Name,
		Topology:   g.setup.topology,
		Logger:     g.logger,
		Meter:      g.telemetry.Meter,
	})
	if err != nil {
		return err
	}
	options := g.setup.SpoolOptions()
	options.Obstacle, options.Meter = g.pool.Obstacle, g.telemetry.Meter
	if g.spool, err = spool.Open(options); err != nil {
		return err
	}
	g.closers = append(g.closers, g.spool.Close)
	stats := g.spool.Stats()
	g.logger.Info("spool opened", "dir", options.Dir, "pending", stats.Pending, "dead_letters", stats.DeadLetters)
	return nil
}

func (g *gateway) startRelay(ctx context.Context) error {
	sender, err := relay.New(g.spool, g.pool, relay.Options{
		Retry:     relay.Retry(g.setup.Config.Retry),
		DrainTime: g.grace(confirmsShare),
		Logger:    g.logger,
		Meter:     g.telemetry.Meter,
		Tracer:    g.telemetry.Tracer,
	})
	if err == nil {
		g.background(ctx, sender.Run)
	}
	return err
}

func (g *gateway) startCluster(ctx context.Context) error {
	g.cluster = cluster.New(g.setup.members, g.spool.KeyOwnersConflict, g.logger)
	g.background(ctx, g.cluster.Run)

	g.reloader = &reloader{source: g.Source, logger: g.logger, pool: g.pool, cluster: g.cluster}
	g.reloader.store(g.setup)
	g.background(ctx, func(ctx context.Context) { g.reloader.run(ctx, g.Reload) })
	return g.reloader.observe(g.telemetry.Meter)
}

func (g *gateway) serve(ctx context.Context) error {
	servers, serving := errgroup.WithContext(ctx)
	server, err := api.New(serving, api.Options{
		Spool:         g.spool,
		Brokers:       g.pool,
		Cluster:       g.cluster,
		Callers:       &g.reloader.callers,
		ReloadError:   g.reloader.lastError,
		Conflicts:     func() []*topology.ConflictError { return g.pool.Conflicts().List },
		Subscriptions: g.subscriptions,
		VHost:         g.setup.VHost(),
		Version:       g.Version,
		Metrics:       g.telemetry.Metrics,
		Logger:        g.logger,
		Meter:         g.telemetry.Meter,
		Tracer:        g.telemetry.Tracer,
	})
	if err != nil {
		return err
	}
	listen := func(announcement, address string, secure *tls.Config, handler http.Handler) {
		servers.Go(func() error {
			listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(serving), "tcp", address)
			if err != nil {
				return err
			}
			g.logger.Info(announcement, "address", listener.Addr().String(), "https", secure != nil, "version", g.Version)
			return api.Serve(serving, listener, secure, handler, g.grace(requestsShare), g.logger)
		})
	}
	cfg := g.setup.Config
	if cfg.MetricsListen != "" {
		listen("serving metrics", cfg.MetricsListen, nil, server.ProbeHandler())
	}
	listen("listening", cfg.Listen, g.reloader.serverTLS(), server.Handler())
	servers.Go(func() error {
		defer g.logger.Info("stopping")
		select {
		case <-g.spool.Done():
			return errors.New("the spool has stopped") // closing it says why
		case <-serving.Done():
			return nil
		}
	})
	return servers.Wait()
}
