package api

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"spoolgate/internal/human"
	"spoolgate/internal/subscription"
	"spoolgate/internal/wire"
)

// addBrokerSide adds the topology's conflicts and the subscriptions to an overview.
func (s *Server) addBrokerSide(o *wire.Overview) {
	say := func(format string, args ...any) { o.Problems = append(o.Problems, fmt.Sprintf(format, args...)) }
	for _, conflict := range s.Conflicts() {
		say("%v; the messages that depend on it wait", conflict)
	}
	for _, each := range s.Subscriptions {
		st := each.Status()
		o.Subscriptions = append(o.Subscriptions, wire.Subscription{
			Name: st.Name, Queue: st.Queue, DeadLetterQueue: st.DeadLetterQueue, Endpoint: st.Endpoint,
			State: string(st.State), Since: moment(st.Since), Error: st.Error, InFlight: st.InFlight, Ready: st.Ready, DeadLetters: st.DeadLetters,
			Handled: st.Handled, Retried: st.Retried, DeadLettered: st.DeadLettered, Duplicates: st.Duplicates,
		})
		if st.State == subscription.Running && st.Error != "" {
			say("subscription %s %s", st.Name, st.Error)
		} else if st.Error != "" {
			say("subscription %s has been %s for %v: %s", st.Name, st.State, time.Since(st.Since).Round(time.Second), st.Error)
		}
		if st.DeadLetters != nil && *st.DeadLetters > 0 {
			say("subscription %s has %s in queue %s", st.Name, human.Counted(*st.DeadLetters, "dead letter"), st.DeadLetterQueue)
		}
	}
}

func (s *Server) findSubscription(r request) (*subscription.Subscription, error) {
	if found := s.Subscriptions.Named(r.Param("name")); found != nil {
		return found, nil
	}
	return nil, newProblem(codeNotFound, "there is no such subscription; /v1/overview lists them")
}

// brokerProblem is for an error from the dead-letter queue's broker.
func brokerProblem(err error) *problem {
	if errors.Is(err, subscription.ErrBusy) {
		return newProblem(codeConflict, "%v", err)
	}
	return newProblem(codeUnavailable, "%v", err)
}

const defaultPeek, maxPeek = 20, 100

var peekParameters = fields[int64]{
	"limit": func(limit *int64, v scalar) (err error) {
		if *limit, err = v.positive(); err == nil && *limit > maxPeek {
			return fmt.Errorf("must be at most %d", maxPeek)
		}
		return err
	},
}

func (s *Server) peek(r request) error {
	limit := int64(defaultPeek)
	if err := readParameters(r, &limit, peekParameters); err != nil {
		return err
	}
	found, err := s.findSubscription(r)
	if err != nil {
		return err
	}
	parcels, total, err := found.Peek(r.Request.Context(), int(limit))
	if err != nil {
		return brokerProblem(err)
	}
	answer := wire.Peeked{Total: total}
	for _, p := range parcels {
		p.Mandatory = true // a delivery does not say, and this is the safe one
		answer.Messages = append(answer.Messages, wire.Parcel{
			ID: p.ID, Attempts: p.Attempts, Error: p.Error, FailedAt: p.FailedAt, Envelope: presentEnvelope(&p.Message),
		})
	}
	return writeJSON(r.Context, http.StatusOK, &answer)
}

var redriveFields = fields[int64]{"limit": sets(scalar.positive, func(limit *int64) *int64 { return limit })}

func (s *Server) redrive(r request) error {
	if err := readNoParameters(r); err != nil {
		return err
	}
	limit := int64(math.MaxInt32)
	if err := s.readCommand(r, func(d *objectDecoder, name []byte) error { return setField(d, &limit, redriveFields, name) }); err != nil {
		return err
	}
	found, err := s.findSubscription(r)
	if err != nil {
		return err
	}
	takeLong(r)
	// It goes on if the client leaves, and ends only with the gateway.
	moved, err := found.Redrive(s.serving, int(min(limit, math.MaxInt32)))
	if err == nil || moved > 0 {
		s.audit(r, "redrive", slog.String("subscription", r.Param("name")), slog.Int("moved", moved), slog.Bool("finished", err == nil))
	}
	if err != nil && moved > 0 {
		return brokerProblem(fmt.Errorf("after %d messages: %w", moved, err))
	} else if err != nil {
		return brokerProblem(err)
	}
	return writeJSON(r.Context, http.StatusOK, &wire.Redriven{Moved: moved})
}
