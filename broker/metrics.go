package broker

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"spoolgate/internal/message"
)

func (p *Pool) observe(meter metric.Meter) error {
	states, stateErr := meter.Int64ObservableGauge("gateway.broker.state",
		metric.WithDescription("1 for the state that a broker address is in, and 0 for the others."))
	links, linksErr := meter.Int64ObservableGauge("gateway.broker.connections",
		metric.WithDescription("Open connections to a broker address."))
	conflicts, conflictsErr := meter.Int64ObservableGauge("gateway.topology.conflicts",
		metric.WithDescription("Objects of the topology that the broker refuses to declare."))
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(conflicts, int64(len(p.Conflicts().List)))
		for _, status := range p.Statuses() {
			address := attribute.String("address", status.Address)
			o.ObserveInt64(links, int64(status.Links), metric.WithAttributes(address))
			for _, state := range [...]message.BrokerState{message.Connected, message.Blocked, message.Down} {
				var current int64
				if state == status.State {
					current = 1
				}
				o.ObserveInt64(states, current, metric.WithAttributes(address, attribute.String("state", string(state))))
			}
		}
		return nil
	}, states, links, conflicts)
	return errors.Join(stateErr, linksErr, conflictsErr, err)
}
