package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"spoolgate/internal/subscription"
	"spoolgate/internal/topology"
)

func (s *Setup) loadSubscriptions() error {
	for i, entry := range s.Config.Subscriptions {
		setting := fmt.Sprintf("subscriptions[%d].", i)
		secrets, secretsErr := s.read(setting+"secret_file", entry.SecretFile)
		roots, err := s.read(setting+"ca_file", entry.CAFile)
		if err := cmp.Or(secretsErr, err); err != nil {
			return err
		}
		settings := entry.Settings()
		settings.Secrets, settings.Roots = strings.TrimSpace(string(secrets)), string(roots)
		if (entry.SecretFile != "" && settings.Secrets == "") || (entry.CAFile != "" && settings.Roots == "") {
			return fmt.Errorf("%ssecret_file or ca_file is empty", setting)
		}
		s.Subscriptions = append(s.Subscriptions, settings)
	}
	return subscription.Complete(s.Subscriptions)
}

// loadTopology needs the brokers and the subscriptions loaded.
func (s *Setup) loadTopology() (err error) {
	var exported topology.Topology
	if path := s.Config.Definitions; path != "" {
		data, err := s.read("topology.definitions", path)
		if err != nil {
			return err
		}
		if exported, err = topology.ParseDefinitions(data, s.VHost()); err != nil {
			return fmt.Errorf("topology.definitions: %s %w", path, err)
		}
	}
	if s.topology, err = topology.New(s.VHost(), exported, s.Config.Topology); err != nil {
		return fmt.Errorf("topology: %w", err)
	}
	// Listed with other arguments, a subscription's own queue would conflict for good.
	for _, settings := range s.Subscriptions {
		if slices.ContainsFunc(s.topology.Queues, func(q topology.Queue) bool {
			return q.Name == settings.Queue && (q.AutoDelete || q.Type == topology.Stream)
		}) {
			return fmt.Errorf("subscription %q: queue %q is a stream or auto-delete, and would lose messages at each pause", settings.Name, settings.Queue)
		}
		for _, queue := range settings.Queues() {
			s.topology.Redefine(queue)
		}
	}
	return nil
}

func (g *gateway) startSubscriptions(ctx context.Context) (err error) {
	g.subscriptions, err = subscription.New(g.setup.Subscriptions, subscription.Options{
		Pool:      g.pool,
		DrainTime: g.grace(requestsShare),
		Logger:    g.logger,
		Meter:     g.telemetry.Meter,
		Tracer:    g.telemetry.Tracer,
	})
	if err == nil {
		g.background(ctx, g.subscriptions.Run)
	}
	return err
}
