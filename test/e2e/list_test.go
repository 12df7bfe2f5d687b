package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/rig"
)

const (
	lookupRoute = single + "/lookup"
	unissuedID  = "00000000-0000-8000-8000-000000000001"
)

type listing struct {
	Messages []rig.Status
	Next     string
	More     bool
}

func (g gateway) listPage(t *testing.T, query string) (page listing) {
	t.Helper()
	rig.Must(t, json.Unmarshal(g.call(t, get(single+"?"+query), http.StatusOK).Body, &page))
	return page
}

// listAll follows a list's cursor to its end.
func (g gateway) listAll(t *testing.T, query string) (found []string, next string) {
	t.Helper()
	for page := (listing{More: true}); page.More; {
		page = g.listPage(t, query+"&after="+next)
		found, next = append(found, ids(page.Messages)...), page.Next
	}
	return found, next
}

func TestRequireAckedTurnsABadOutcomeInto502(t *testing.T) {
	t.Parallel()
	const required = waiting + "&require=acked"
	g, queue := connected(t), newQueue(t, nil)
	g.call(t, post(single+required, hello(queue)), http.StatusOK)
	g.call(t, post(batch+required, arrayOf(2, hello(queue))), http.StatusOK)
	for want, req := range map[outcome]rig.Request{
		noRoute:         post(single+required, hello(uniqueName())),
		missingExchange: post(raw+required+"&exchange="+uniqueName(), ""),
	} {
		var status rig.Status
		rig.Must(t, json.Unmarshal(g.call(t, req, http.StatusBadGateway).Body, &status))
		requireOutcome(t, status, want)
	}
	var mixed listing
	rig.Must(t, json.Unmarshal(g.call(t, post(batch+required, array(hello(queue), hello(uniqueName()))), http.StatusBadGateway).Body, &mixed))
	equal(t, "statuses", collect(mixed.Messages, func(s rig.Status) string { return s.Status }), []string{rig.Acked, rig.Returned})
	equal(t, "dead letters", len(g.listPage(t, "").Messages), 3)

	g.call(t, post(single+"?wait=10ms&require=acked", envelope(queue, `"body":"","delay":"1h"`)), http.StatusAccepted)
}

func TestLookupAnswersInTheOrderAskedWithNullForTheUnknown(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	sent, dead := g.settle(t, keyed(queue, "sent")), g.settle(t, keyed(uniqueName(), "dead"))
	pending := g.status(t, g.accept(t, envelope(queue, `"body":"","delay":"1h","idempotency_key":"pending"`)))
	want := []rig.Status{dead, {}, pending, sent, {}, dead}
	for _, question := range []string{
		fmt.Sprintf(`{"ids":[%q,%q,%q,%q,"nonsense",%[1]q]}`, dead.ID, unissuedID, pending.ID, sent.ID),
		`{"idempotency_keys":["dead","unknown","pending","sent","","dead"]}`,
	} {
		equal(t, question, g.many(t, post(lookupRoute, question), http.StatusOK), want)
	}
	equal(t, "the most", len(g.many(t, post(lookupRoute, `{"idempotency_keys":`+arrayOf(1000, `"k"`)+`}`), http.StatusOK)), 1000)
	equal(t, "none", g.many(t, post(lookupRoute, `{"ids":[]}`), http.StatusOK), []rig.Status{})
	for _, question := range []string{`{}`, `{"ids":[],"idempotency_keys":[]}`, `{"ids":[17]}`, `{"ids":` + arrayOf(1001, `"k"`) + `}`} {
		g.invalid(t, post(lookupRoute, question), "/ids")
	}
}

func TestFeedGivesEachFailureOnceInTheOrderSettled(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	empty := g.listPage(t, "status=returned,failed")
	equal(t, "dead letters at first", len(empty.Messages), 0)
	accepted := ids(g.many(t, post(batch, arrayOf(7, hello("q"))), http.StatusAccepted))
	slices.Reverse(accepted)
	for _, id := range accepted[:5] {
		g.call(t, cancellation(id), http.StatusOK)
	}
	found, next := g.listAll(t, "limit=2")
	equal(t, "the feed", found, accepted[:5])
	equal(t, "from the empty page's cursor", ids(g.listPage(t, "after="+empty.Next).Messages), accepted[:5])

	g.Kill()
	rig.Must(t, g.Start(bounded(t)))
	equal(t, "at the deadline", g.listPage(t, "wait=10ms&after="+next), listing{[]rig.Status{}, next, false})

	var reader errgroup.Group
	var woken *rig.Response
	reader.Go(func() (err error) {
		woken, err = g.Get(t.Context(), single+waiting+"&after="+next)
		return err
	})
	g.call(t, cancellation(accepted[5]), http.StatusOK)
	rig.Must(t, reader.Wait())
	statuses, err := woken.Statuses()
	rig.Must(t, err)
	equal(t, "a reader that waited", ids(statuses), accepted[5:6])

	// A replayed message that fails again is news again.
	g.call(t, post(single+"/"+accepted[0]+"/replay", ""), http.StatusOK)
	g.call(t, cancellation(accepted[0]), http.StatusOK)
	equal(t, "after a replay", ids(g.listPage(t, "after="+next).Messages), []string{accepted[5], accepted[0]})
}

func TestListsAreFiltered(t *testing.T) {
	t.Parallel()
	g, queue, nowhere := connected(t), newQueue(t, nil), uniqueName()
	g.settle(t, hello(queue))
	returned, failed := g.settle(t, hello(nowhere)).ID, g.settle(t, through(nowhere, "k")).ID
	expired := g.settle(t, envelope(queue, `"body":"","deliver_at":"2020-01-01T00:00:00Z","ttl":"1ms"`)).ID
	later := ids(g.many(t, post(batch, arrayOf(3, envelope(queue, `"body":"","delay":"1h"`))), http.StatusAccepted))
	elsewhere := g.accept(t, envelope("k", `"exchange":"e","body":"","delay":"1h"`))
	future := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)

	dead, pending := []string{returned, failed, expired}, append(slices.Clone(later), elsewhere)
	for query, want := range map[string][]string{
		"status=returned,failed":              dead,
		"status=returned":                     {returned},
		"status=failed":                       {failed, expired},
		"reason=no_route,expired":             {returned, expired},
		"exchange=" + nowhere:                 {failed},
		"exchange=":                           {returned, expired},
		"exchange=amq.default":                {returned, expired},
		"routing_key=" + nowhere:              {returned},
		"status=failed&reason=no_route":       nil,
		"caller=someone":                      nil,
		"since=" + future:                     nil,
		"until=" + future:                     dead,
		"since=2020-01-01T00:00:00Z":          dead,
		"until=2020-01-01T00:00:00Z":          nil,
		"status=pending":                      pending,
		"status=pending&reason=delayed":       pending,
		"status=pending&reason=paused":        nil,
		"status=pending&exchange=e":           {elsewhere},
		"status=pending&routing_key=" + queue: later,
		"status=pending&since=" + future:      nil,
	} {
		for _, limit := range []string{"&limit=1", "&limit=1000"} {
			found, _ := g.listAll(t, query+limit)
			equal(t, query+limit, found, want)
		}
	}
}

func TestBadListParametersAreRefusedByName(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for _, query := range []string{
		"status=acked", "status=pending,failed", "reason=bad_luck", "limit=0", "limit=1001", "since=yesterday", "colour=red",
		"after=nonsense", "after=" + g.listPage(t, "status=pending").Next, "wait=1s&status=pending",
	} {
		parameter, _, _ := strings.Cut(query, "=")
		g.invalid(t, get(single+"?"+query), "/"+parameter)
	}
}
