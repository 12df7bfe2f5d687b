package api

import (
	"context"
	"net/http"
	"time"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

func presentReason(why message.Reason) wire.Reason {
	return wire.Reason{Code: why.Code, AMQPCode: why.AMQPCode, Text: why.Text, Hint: why.Hint()}
}

func present(st *message.Status) wire.Status {
	return wire.Status{
		ID: st.ID.String(), Status: st.State, Exchange: st.Exchange, RoutingKey: st.RoutingKey,
		Caller: st.Caller, IdempotencyKey: st.IdempotencyKey,
		Attempts: st.Attempts, MaybeDuplicated: st.MaybeDuplicated,
		AcceptedAt: st.AcceptedAt.UTC(), DeliverAt: st.DeliverAt.UTC(), SettledAt: st.SettledAt.UTC(),
		Reason: presentReason(st.Reason),
	}
}

func (s *Server) getStatus(r request) error {
	var wait time.Duration
	if err := readParameters(r, &wait, waitOnly); err != nil {
		return err
	}
	// Waiting first would tell another caller, by the time taken, that it exists.
	st, err := s.ownStatus(r, 0)
	if err == nil && st.State == message.Pending && wait > 0 {
		st, err = s.ownStatus(r, wait)
	}
	if err != nil {
		return err
	}
	return writeJSON(r.Context, http.StatusOK, new(present(st)))
}

var waitOnly = fields[time.Duration]{"wait": sets(scalar.wait, func(d *time.Duration) *time.Duration { return d })}

// ownStatus returns the status of the message in the path, if the caller sees it.
func (s *Server) ownStatus(r request, wait time.Duration) (*message.Status, error) {
	id, err := message.ParseID(r.Param("id"))
	if err != nil {
		return nil, spool.ErrNotFound
	}
	lookups, err := s.lookUp(r, wait, id)
	switch {
	case err != nil:
		return nil, err
	case lookups[0].Err != nil:
		return nil, lookups[0].Err
	case !r.caller.Sees(lookups[0].Caller):
		return nil, spool.ErrNotFound
	default:
		return &lookups[0].Status, nil
	}
}

func (s *Server) lookUp(r request, wait time.Duration, ids ...message.ID) ([]spool.Lookup, error) {
	if wait == 0 {
		return s.Spool.Statuses(ids...)
	}
	ctx, cancel := s.waitContext(r, wait)
	defer cancel()
	return s.Spool.Await(ctx, ids...)
}

// waitContext ends after wait, or sooner if the client leaves or the gateway stops.
func (s *Server) waitContext(r request, wait time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(r.Request.Context(), wait)
	stop := context.AfterFunc(s.serving, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
