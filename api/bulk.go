package api

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

type bulkRequest struct {
	filter
	all, dryRun bool
	to          spool.Reroute
}

var bulkFields = filterFields(func(q *bulkRequest) *filter { return &q.filter }, message.Returned, message.Failed).
	with(fields[bulkRequest]{
		"all":     sets(scalar.bool, func(q *bulkRequest) *bool { return &q.all }),
		"dry_run": sets(scalar.bool, func(q *bulkRequest) *bool { return &q.dryRun }),
	})

func (q *bulkRequest) member(action spool.BulkAction) func(*objectDecoder, []byte) error {
	return func(d *objectDecoder, name []byte) error {
		if string(name) == "to" && action == spool.BulkReplay {
			readReroute(d, &q.to)
			return nil
		}
		return setField(d, q, bulkFields, name)
	}
}

func (s *Server) readBulk(r request, action spool.BulkAction) (q bulkRequest, err error) {
	if err := readOnlyReplica(r); err != nil {
		return q, err
	}
	err = s.readCommand(r, q.member(action))
	if err == nil && !q.all && !q.selects() {
		err = fieldProblem("/all", errors.New("must be true if there is no filter"))
	}
	return q, err
}

func (s *Server) bulk(action spool.BulkAction) func(request) error {
	return func(r request) error {
		q, err := s.readBulk(r, action)
		if err != nil {
			return err
		}
		takeLong(r)
		namesCancelled := slices.Contains(q.reasons, message.Cancelled)
		work := spool.Bulk{Action: action, To: q.to, DryRun: q.dryRun, Match: func(st *message.Status) bool {
			return q.matches(r.caller, st) && (namesCancelled || st.Reason.Code != message.Cancelled)
		}}
		if q.limit != nil {
			work.Limit = *q.limit
		}
		if action == spool.BulkReplay && (r.caller.Restricted() || q.to != spool.Reroute{}) {
			work.Check = func(st *message.Status, headers func() message.Table) error {
				return checkReplay(r.caller, st, q.to, headers)
			}
		}

		// It goes on if the client leaves, and ends only with the gateway.
		matched, err := s.Spool.RunBulk(s.serving, work)
		if !q.dryRun && (err == nil || matched > 0) {
			s.audit(r, "bulk "+string(action), slog.Int64("matched", matched), slog.Bool("finished", err == nil))
		}
		if err != nil && s.serving.Err() != nil {
			return newProblem(codeUnavailable, "the gateway is stopping, after %d messages; send the request again for the rest", matched)
		} else if err != nil {
			return err
		}
		return writeJSON(r.Context, http.StatusOK, &wire.Matched{Matched: matched, DryRun: q.dryRun})
	}
}

// takeLong gives a request whose work grows with the spool more time than others.
func takeLong(r request) {
	_ = http.NewResponseController(r.Writer).SetWriteDeadline(time.Now().Add(6 * time.Hour)) // fails only once closed
}
