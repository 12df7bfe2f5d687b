package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"spoolgate/api"
	"spoolgate/broker"
	"spoolgate/internal/config"
	"spoolgate/internal/relay"
	"spoolgate/internal/telemetry"
	"spoolgate/spool"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway. It accepts messages whether or not a broker is up.

Each flag --a-b-c is also the variable GATEWAY_A_B_C, and the key a.b_c in the
YAML file. A flag beats a variable, which beats the file. Set the standard
OTEL_* variables to export traces and metrics.`,
		Example: `  gateway serve
  GATEWAY_AMQP_URLS=amqp://app:secret@rabbit-1,amqp://app:secret@rabbit-2 gateway serve --spool-dir /var/lib/spoolgate`,
		Args: cobra.NoArgs,
	}
	source := config.NewSource(cmd.Flags(), os.Getenv)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := source.Load()
		if err != nil {
			return err
		}
		tuneCollector()
		logger := slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.LogLevel}))
		return serve(cmd.Context(), cfg, logger)
	}
	return cmd
}

// The parts of the shutdown grace period. The rest is for the last commit.
const (
	requestsShare  = 0.4
	confirmsShare  = 0.3
	telemetryShare = 0.1
)

func share(cfg *config.Config, part float64) time.Duration {
	return time.Duration(float64(cfg.ShutdownGrace) * part)
}

// serve opens each part in turn, runs until ctx is done or the spool fails, and
// closes them in reverse.
func serve(ctx context.Context, cfg *config.Config, logger *slog.Logger) (err error) {
	addresses, err := broker.ParseAddresses(cfg.AMQP.URLs)
	if err != nil {
		return fmt.Errorf("amqp.urls: %w", err)
	}
	if host, _, _ := net.SplitHostPort(cfg.Listen); !api.IsLoopback(host) && !cfg.Auth.AllowAnonymous {
		return fmt.Errorf("listening on %s would let anyone who can reach it publish; set auth.allow_anonymous if that is meant", cfg.Listen)
	}

	reports, err := telemetry.New(ctx, currentVersion(), logger)
	if err != nil {
		return fmt.Errorf("telemetry: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), share(cfg, telemetryShare))
		defer cancel()
		if err := reports.Shutdown(ctx); err != nil {
			logger.Warn("telemetry export failed", "error", err)
		}
	}()

	store, err := spool.Open(spool.Options{
		Dir:       cfg.Spool.Dir,
		MaxBytes:  cfg.Spool.MaxBytes,
		Retention: spool.Retention(cfg.Retention),
		Identity:  spool.Identity{Replica: cfg.Cluster.Name, VHost: addresses[0].VHost()},
		Adopt:     cfg.Spool.Adopt,
		Meter:     reports.Meter,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	logger.Info("spool opened", "dir", cfg.Spool.Dir, "pending", store.Stats().Pending, "dead_letters", store.Stats().DeadLetters)

	pool, err := broker.NewPool(broker.Options{
		Addresses:  addresses,
		Heartbeat:  cfg.AMQP.Heartbeat,
		ClientName: "spoolgate " + cfg.Cluster.Name,
		Logger:     logger,
		Meter:      reports.Meter,
	})
	if err != nil {
		return err
	}
	sender, err := relay.New(store, pool, relay.Options{
		Retry:     relay.Retry(cfg.Retry),
		DrainTime: share(cfg, confirmsShare),
		Logger:    logger,
		Meter:     reports.Meter,
		Tracer:    reports.Tracer,
	})
	if err != nil {
		return err
	}
	// The relay outlives the listeners, to deliver what their last requests bring.
	defer background(context.WithoutCancel(ctx), sender.Run)()

	servers, serving := errgroup.WithContext(ctx)
	server := api.New(serving, api.Options{
		Spool:   store,
		Brokers: pool,
		AnyHost: cfg.Auth.AllowAnonymous,
		Metrics: reports.Metrics,
		Logger:  logger,
		Tracer:  reports.Tracer,
	})
	listen := func(announcement, address string, handler http.Handler) {
		servers.Go(func() error {
			listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(serving), "tcp", address)
			if err != nil {
				return err
			}
			logger.Info(announcement, "address", listener.Addr().String(), "version", currentVersion())
			return api.Serve(serving, listener, handler, share(cfg, requestsShare), logger)
		})
	}
	if cfg.MetricsListen != "" {
		listen("serving metrics", cfg.MetricsListen, server.ProbeHandler())
	}
	listen("listening", cfg.Listen, server.Handler())
	servers.Go(func() error {
		defer logger.Info("stopping")
		select {
		case <-store.Done():
			return errors.New("the spool has stopped") // Close says why
		case <-serving.Done():
			return nil
		}
	})
	return servers.Wait()
}

// background starts run, and returns a function that stops it and waits for it.
func background(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
