package api

import (
	"net/http"
	"time"

	"spoolgate/internal/message"
	"spoolgate/spool"
)

type overview struct {
	Replica   string    `json:"replica"`
	Version   string    `json:"version"`
	VHost     string    `json:"vhost"`
	StartedAt time.Time `json:"started_at"`
	// Problems says in sentences what needs attention.
	Problems []string        `json:"problems"`
	Spool    spoolOverview   `json:"spool"`
	Brokers  []brokerSummary `json:"brokers"`
	Pauses   []pause         `json:"pauses"`
	drainState
	Pending census `json:"pending"`
	Dead    census `json:"dead"`
	Jobs    []job  `json:"jobs"`

	Subscriptions []subscriptionSummary `json:"subscriptions"`
}

type spoolOverview struct {
	Pending              int64   `json:"pending"`
	DeadLetters          int64   `json:"dead_letters"`
	UsedBytes            int64   `json:"used_bytes"`
	MaxBytes             int64   `json:"max_bytes"`
	PendingBytes         int64   `json:"pending_bytes"`
	DeadLetterBytes      int64   `json:"dead_letter_bytes"`
	KeyBytes             int64   `json:"key_bytes"`
	ReceiptBytes         int64   `json:"receipt_bytes"`
	OldestPendingSeconds float64 `json:"oldest_pending_seconds"`
	// SecondsUntilFull is null unless the spool is growing.
	SecondsUntilFull *float64 `json:"seconds_until_full"`
	// These count from started_at, so that two readings give a rate.
	Accepted int64 `json:"accepted_total"`
	Settled  int64 `json:"settled_total"`
}

type brokerSummary struct {
	Address     string              `json:"address"`
	State       message.BrokerState `json:"state"`
	Since       time.Time           `json:"since"`
	Connections int                 `json:"connections"`
	Error       string              `json:"error,omitzero"`
	Hint        string              `json:"hint,omitzero"`
}

type census struct {
	Groups    []group `json:"groups"`
	Estimated bool    `json:"estimated"`
}

type group struct {
	Count      int64         `json:"count"`
	Status     message.State `json:"status"`
	Caller     string        `json:"caller"`
	Exchange   string        `json:"exchange"`
	RoutingKey string        `json:"routing_key"`
	Reason     reason        `json:"reason,omitzero"`
	Since      time.Time     `json:"since"`
}

type job struct {
	Action    spool.BulkAction `json:"action"`
	StartedAt time.Time        `json:"started_at"`
	Total     int64            `json:"total"`
	Scanned   int64            `json:"scanned"`
	Matched   int64            `json:"matched"`
}

func (s *Server) getOverview(r request) error {
	if err := readOnlyReplica(r); err != nil {
		return err
	}
	pending, dead, err := s.Spool.Census()
	if err != nil {
		return err
	}
	stats := s.Spool.Stats()
	o := overview{
		Replica: s.Cluster.Name(), Version: s.Version, VHost: s.VHost, StartedAt: moment(s.startedAt),
		Spool: presentSpool(&stats), Pauses: presentPauses(stats.Pauses), drainState: presentDrain(&stats),
		Pending: presentCensus(pending), Dead: presentCensus(dead),
	}
	for _, b := range s.Brokers.Statuses() {
		o.Brokers = append(o.Brokers, brokerSummary{b.Address, b.State, moment(b.Since), b.Links, b.Reason.Text, b.Reason.Hint()})
	}
	for _, j := range s.Spool.Jobs() {
		o.Jobs = append(o.Jobs, job{j.Action, moment(j.StartedAt), j.Total, j.Scanned, j.Matched})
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

func presentSpool(stats *spool.Stats) spoolOverview {
	o := spoolOverview{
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

func presentCensus(c spool.Census) census {
	presented := census{Estimated: c.Estimated}
	for _, g := range c.Groups {
		presented.Groups = append(presented.Groups, group{g.Count, g.State, g.Caller, g.Exchange, g.RoutingKey, presentReason(g.Reason), g.Since.UTC()})
	}
	return presented
}
