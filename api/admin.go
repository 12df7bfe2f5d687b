package api

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"

	"spoolgate/internal/wire"
	"spoolgate/spool"
)

var pauseFields = fields[wire.Scope]{
	"exchange":    sets(optional(scalar.exchange), func(p *wire.Scope) **string { return &p.Exchange }),
	"routing_key": sets(optional(scalar.shortString), func(p *wire.Scope) **string { return &p.RoutingKey }),
}

var pauseParameters = pauseFields.with(fields[wire.Scope]{"replica": ignored[wire.Scope]})

func presentPauses(list []spool.Pause) []wire.Pause {
	pauses := make([]wire.Pause, len(list))
	for i, p := range list {
		pauses[i].Since = p.Since.UTC()
		if !p.Everything {
			pauses[i].Exchange = &p.Exchange
		}
		if !p.Everything && !p.WholeExchange {
			pauses[i].RoutingKey = &p.RoutingKey
		}
	}
	return pauses
}

// setPause takes its scope from the body or from the query.
func (s *Server) setPause(action string, change func(spool.Pause) error) func(request) error {
	return func(r request) error {
		var q wire.Scope
		if err := readParameters(r, &q, pauseParameters); err != nil {
			return err
		}
		if err := s.readCommand(r, func(d *objectDecoder, name []byte) error { return setField(d, &q, pauseFields, name) }); err != nil {
			return err
		}
		p := spool.Pause{Everything: q.Exchange == nil}
		details := []slog.Attr{slog.Bool("everything", p.Everything)}
		if q.Exchange != nil {
			p.Exchange, p.WholeExchange = *q.Exchange, q.RoutingKey == nil
			details = append(details, slog.String("exchange", p.Exchange))
		} else if q.RoutingKey != nil {
			return fieldProblem("/exchange", errors.New(`is required with a routing_key; the default exchange is ""`))
		}
		if q.RoutingKey != nil {
			p.RoutingKey = *q.RoutingKey
			details = append(details, slog.String("routing_key", p.RoutingKey))
		}
		if err := change(p); err != nil {
			return err
		}
		s.audit(r, action, details...)
		return writeJSON(r.Context, http.StatusOK, &wire.Pauses{Pauses: presentPauses(s.Spool.Stats().Pauses)})
	}
}

func presentDrain(stats *spool.Stats) wire.Drain {
	return wire.Drain{Draining: stats.Draining, SafeToRemove: stats.Draining && stats.Pending+stats.DeadLetters == 0}
}

func (s *Server) setDraining(draining bool) func(request) error {
	return func(r request) error {
		noFields := func(d *objectDecoder, name []byte) error { return setField(d, &struct{}{}, nil, name) }
		if err := cmp.Or(readOnlyReplica(r), s.readCommand(r, noFields)); err != nil {
			return err
		}
		if err := s.Spool.SetDraining(draining); err != nil {
			return err
		}
		s.audit(r, "drain", slog.Bool("draining", draining))
		return writeJSON(r.Context, http.StatusOK, new(presentDrain(new(s.Spool.Stats()))))
	}
}

func (s *Server) getBackup(r request) error {
	if err := readOnlyReplica(r); err != nil {
		return err
	}
	if !s.backingUp.CompareAndSwap(false, true) {
		return newProblem(codeConflict, "a backup is already under way")
	}
	defer s.backingUp.Store(false)
	takeLong(r)
	file, err := s.Spool.Backup(r.Request.Context())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	s.audit(r, "backup", slog.Int64("bytes", info.Size()))
	r.DataFromReader(http.StatusOK, info.Size(), "application/octet-stream", file, nil)
	return nil
}
