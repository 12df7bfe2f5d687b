package api

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"spoolgate/internal/subscription"
)

type subscriptionSummary struct {
	Name            string             `json:"name"`
	Queue           string             `json:"queue"`
	DeadLetterQueue string             `json:"dead_letter_queue"`
	Endpoint        string             `json:"endpoint"`
	State           subscription.State `json:"state"`
	Since           time.Time          `json:"since"`
	Error           string             `json:"error,omitzero"`
	InFlight        int                `json:"in_flight"`
	// The depths are null while the broker does not tell them.
	Ready       *int `json:"ready"`
	DeadLetters *int `json:"dead_letters"`

	Handled      int64 `json:"handled_total"`
	Retried      int64 `json:"retried_total"`
	DeadLettered int64 `json:"dead_lettered_total"`
	Duplicates   int64 `json:"duplicates_total"`
}

// addBrokerSide adds the topology's conflicts and the subscriptions to an overview.
func (s *Server) addBrokerSide(o *overview) {
	say := func(format string, args ...any) { o.Problems = append(o.Problems, fmt.Sprintf(format, args...)) }
	for _, conflict := range s.Conflicts() {
		say("%v; the messages that depend on it wait", conflict)
	}
	for _, each := range s.Subscriptions {
		st := each.Status()
		o.Subscriptions = append(o.Subscriptions, subscriptionSummary{
			st.Name, st.Queue, st.DeadLetterQueue, st.Endpoint, st.State, moment(st.Since), st.Error, st.InFlight,
			st.Ready, st.DeadLetters, st.Handled, st.Retried, st.DeadLettered, st.Duplicates,
		})
		if st.State == subscription.Running && st.Error != "" {
			say("subscription %s %s", st.Name, st.Error)
		} else if st.Error != "" {
			say("subscription %s has been %s for %v: %s", st.Name, st.State, time.Since(st.Since).Round(time.Second), st.Error)
		}
		if st.DeadLetters != nil && *st.DeadLetters > 0 {
			say("subscription %s has %s dead letters in queue %s", st.Name, humanize.Comma(int64(*st.DeadLetters)), st.DeadLetterQueue)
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

type peeked struct {
	ID       string    `json:"id,omitzero"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error,omitzero"`
	FailedAt time.Time `json:"failed_at,omitzero"`
	Envelope postable  `json:"envelope"`
}

type peekAnswer struct {
	Total    int      `json:"total"`
	Messages []peeked `json:"messages"`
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
	answer := peekAnswer{Total: total}
	for _, p := range parcels {
		p.Mandatory = true // a delivery does not say, and this is the safe one
		answer.Messages = append(answer.Messages, peeked{p.ID, p.Attempts, p.Error, p.FailedAt, presentEnvelope(&p.Message)})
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
	return writeJSON(r.Context, http.StatusOK, &struct {
		Moved int `json:"moved"`
	}{moved})
}
