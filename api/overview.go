package api

import (
	"net/http"
	"time"

	"spoolgate/internal/wire"
	"spoolgate/spool"
)

func (s *Server) getOverview(r request) error {
	if err := readOnlyReplica(r); err != nil {
		return err
	}
	pending, dead, err := s.Spool.Census()
	if err != nil {
		return err
	}
	stats := s.Spool.Stats()
	o := wire.Overview{
		Replica: s.Cluster.Name(), Version: s.Version, VHost: s.VHost, StartedAt: moment(s.startedAt),
		Spool: presentSpool(&stats), Pauses: presentPauses(stats.Pauses), Drain: presentDrain(&stats),
		Pending: presentCensus(pending), Dead: presentCensus(dead),
	}
	for _, b := range s.Brokers.Statuses() {
		o.Brokers = append(o.Brokers, wire.Broker{
			Address: b.Address, State: b.State, Since: moment(b.Since), Connections: b.Links, Error: b.Reason.Text, Hint: b.Reason.Hint(),
		})
	}
	for _, j := range s.Spool.Jobs() {
		o.Jobs = append(o.Jobs, wire.Job{
			Action: string(j.Action), StartedAt: moment(j.StartedAt), Total: j.Total, Scanned: j.Scanned, Matched: j.Matched,
		})
	}
	o.Problems = diagnose(&o)
	s.addBrokerSide(&o)
	for _, err := range []error{s.ReloadError(), s.Cluster.Agreed(r.Request)} {
		if err != nil {
			o.Problems = append(o.Problems, err.Error())
		}
	}
	return writeJSON(r.Context, http.StatusOK, &o)
}

func moment(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func presentSpool(stats *spool.Stats) wire.Spool {
	o := wire.Spool{
		Pending: stats.Pending, DeadLetters: stats.DeadLetters, UsedBytes: stats.UsedBytes, MaxBytes: stats.MaxBytes,
		PendingBytes: stats.PendingBytes, DeadLetterBytes: stats.DeadLetterBytes, KeyBytes: stats.KeyBytes, ReceiptBytes: stats.ReceiptBytes,
		OldestPendingSeconds: float64(stats.OldestPending.Milliseconds()) / 1000,
		Accepted:             stats.Accepted, Settled: stats.Settled,
	}
	if stats.UntilFull > 0 {
		o.SecondsUntilFull = new(stats.UntilFull.Truncate(time.Second).Seconds())
	}
	return o
}

func presentCensus(c spool.Census) wire.Census {
	presented := wire.Census{Estimated: c.Estimated}
	for _, g := range c.Groups {
		presented.Groups = append(presented.Groups, wire.Group{
			Count: g.Count, Status: g.State, Caller: g.Caller, Exchange: g.Exchange, RoutingKey: g.RoutingKey,
			Reason: presentReason(g.Reason), Since: g.Since.UTC(),
		})
	}
	return presented
}
