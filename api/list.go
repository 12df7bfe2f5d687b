package api

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

const defaultPage = 100

type listRequest struct {
	filter
	after string
	wait  time.Duration
}

var listFields = filterFields(func(q *listRequest) *filter { return &q.filter }, message.Pending, message.Returned, message.Failed).
	with(fields[listRequest]{
		"after":   sets(scalar.string, func(q *listRequest) *string { return &q.after }),
		"wait":    sets(scalar.wait, func(q *listRequest) *time.Duration { return &q.wait }),
		"replica": ignored[listRequest],
	})

func (s *Server) list(r request) error {
	var q listRequest
	if err := readParameters(r, &q, listFields); err != nil {
		return err
	}
	// A cursor's letter keeps it from being used on the other list.
	pending, letter := slices.Contains(q.states, message.Pending), "d"
	if pending {
		letter = "p"
	}
	query, err := q.spoolQuery(r, pending, letter)
	if err != nil {
		return err
	}

	var found spool.Page
	if pending {
		found, err = s.Spool.ListPending(query)
	} else {
		ctx, cancel := s.waitContext(r, q.wait)
		defer cancel()
		found, err = s.Spool.ListDead(ctx, query)
	}
	if err != nil {
		return err
	}
	answer := wire.Page{Messages: make([]wire.Status, len(found.Statuses)), Next: letter + strconv.FormatUint(found.Next, 10), More: found.More}
	for i := range found.Statuses {
		answer.Messages[i] = present(&found.Statuses[i])
	}
	return writeJSON(r.Context, http.StatusOK, &answer)
}

func (q *listRequest) spoolQuery(r request, pending bool, letter string) (spool.Query, error) {
	query := spool.Query{Limit: defaultPage, Match: func(st *message.Status) bool { return q.matches(r.caller, st) }}
	var cs complaints
	if q.limit != nil {
		if query.Limit = int(*q.limit); query.Limit > wire.MaxPage {
			cs.addParameter("limit", fmt.Errorf("must be at most %d", wire.MaxPage))
		}
	}
	if pending && len(q.states) > 1 {
		cs.addParameter("status", errMixedList)
	}
	if pending && q.wait > 0 {
		cs.addParameter("wait", errors.New("is for the list of dead letters only"))
	}
	if q.after != "" {
		digits, ok := strings.CutPrefix(q.after, letter)
		var err error
		if query.After, err = strconv.ParseUint(digits, 10, 63); !ok || err != nil {
			cs.addParameter("after", errors.New(`must be the "next" of an earlier page of this list`))
		}
	}
	return query, cs.problem()
}
