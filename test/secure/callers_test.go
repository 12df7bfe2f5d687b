package secure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

func TestBearerAndBasic(t *testing.T) {
	t.Parallel()
	g := start(t, callers(""))
	id := g.as(aliceKey).accept(t, delayed).ID
	for authorization, want := range map[string]int{
		"Bearer " + aliceKey:       http.StatusOK,
		"bearer " + aliceKey:       http.StatusOK,
		basic("alice", aliceKey):   http.StatusOK,
		basic("bob", bobKey):       http.StatusNotFound,
		basic("bob", aliceKey):     http.StatusUnauthorized,
		basic("alice", ""):         http.StatusUnauthorized,
		basic("", aliceKey):        http.StatusUnauthorized,
		"Bearer " + hash(aliceKey): http.StatusUnauthorized,
		"Bearer":                   http.StatusUnauthorized,
		"Basic %%%":                http.StatusUnauthorized,
		aliceKey:                   http.StatusUnauthorized,
	} {
		t.Run(authorization, func(t *testing.T) {
			g.anonymous().with("Authorization", authorization).call(t, "GET "+single+"/"+id, "", want)
		})
	}
}

func TestCallersSeeOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	g := start(t, callers(""))
	alice, bob, ops := g.as(aliceKey).with("Idempotency-Key", "k"), g.as(bobKey).with("Idempotency-Key", "k"), g.as(opsKey)
	hers, his := alice.settle(t, unroutable).ID, bob.settle(t, unroutable).ID
	const deadLetters = "GET " + single + "?status=returned"

	equal(t, "bob's lookup by ID", bob.listed(t, "POST "+lookup, idsToLookUp(hers, his)), "null "+his)
	equal(t, "bob's lookup by key", bob.listed(t, "POST "+lookup, `{"idempotency_keys":["k"]}`), his)
	equal(t, "bob's list", bob.listed(t, deadLetters, ""), his)
	equal(t, "bob's list of alice's", bob.listed(t, deadLetters+"&caller=alice", ""), "")
	equal(t, "the admin's list", ops.listed(t, deadLetters, ""), hers+" "+his)

	for _, action := range []string{"replay", "discard"} {
		resp := bob.call(t, "POST /v1/dead-letters/"+action, `{"caller":"alice"}`, http.StatusOK)
		equal(t, "what bob's "+action+" matched", decode[struct{ Matched int }](t, resp).Matched, 0)
	}
	bob.call(t, "POST /v1/dead-letters/discard", `{"all":true}`, http.StatusOK)
	equal(t, "what bob's discard left", ops.listed(t, deadLetters, ""), hers)
}

const ordersOnly = `publish: [{exchange: amq.topic, routing_key: "order.#"}, {exchange: amq.direct}]`

func TestPublishRules(t *testing.T) {
	t.Parallel()
	g := start(t, callers(ordersOnly))
	alice := g.as(aliceKey)
	const allowed = `{"exchange":"amq.topic","routing_key":"order.created","body":""}`
	copied := func(headers string) string { return strings.Replace(allowed, "{", `{"headers":`+headers+",", 1) }

	for _, c := range []struct{ route, body, pointer string }{
		{single, `{"exchange":"amq.topic","routing_key":"orders.created","body":""}`, "/routing_key"},
		{single, `{"exchange":"amq.fanout","routing_key":"order.created","body":""}`, "/routing_key"},
		{single, `{"routing_key":"order.created","body":""}`, "/routing_key"},
		{single, copied(`{"CC":["order.a","payroll"]}`), "/headers/CC"},
		{single, copied(`{"CC":["order.a"],"BCC":["payroll"]}`), "/headers/BCC"},
		{batch, array(allowed, unroutable), "/1/routing_key"},
		{"/v1/publish?exchange=amq.topic&routing_key=payroll", "x", "/routing_key"},
	} {
		problem := alice.refused(t, "POST "+c.route, c.body, http.StatusForbidden, "forbidden")
		contains(t, "the errors for "+c.body, fmt.Sprint(problem.Errors), c.pointer)
	}
	for _, members := range []string{`"routing_key":"payroll","properties":{}`, `"routing_key":"order.a","properties":{"headers":{"BCC":["payroll"]}}`} {
		alice.call(t, "POST /api/exchanges/%2F/amq.topic/publish", `{`+members+`,"payload":"","payload_encoding":"string"}`, http.StatusForbidden)
	}
	// The broker would route by one of the two, and the rule might have seen the other.
	alice.call(t, "POST "+single, copied(`{"CC":["order.a"],"CC":["payroll"]}`), http.StatusBadRequest)
	equal(t, "the number stored", g.as(opsKey).overview(t, "").Spool.Accepted, 0)

	alice.accept(t, allowed)
	alice.accept(t, copied(`{"CC":["order"],"BCC":["order.a.b"]}`))
	alice.accept(t, `{"exchange":"amq.direct","routing_key":"anything","body":""}`)

	g.reload(t, settingsFile, callers("publish: []"))
	alice.refused(t, "POST "+single, allowed, http.StatusForbidden, "forbidden")
}

func TestPublishRulesCoverReplays(t *testing.T) {
	t.Parallel()
	g, queue := start(t, callers(ordersOnly)), newQueue(t)
	alice := g.as(aliceKey)
	id := alice.settle(t, `{"exchange":"amq.direct","routing_key":"unbound","headers":{"BCC":["payroll"]},"body":""}`).ID
	replay := "POST " + single + "/" + id + "/replay"
	toQueue := fmt.Sprintf(`"to":{"exchange":"","routing_key":%q}`, queue)

	// The second is allowed in itself, but the message's BCC key is not, on that exchange.
	for _, to := range []string{toQueue, `"to":{"exchange":"amq.topic","routing_key":"order.a"}`} {
		alice.refused(t, replay, "{"+to+"}", http.StatusForbidden, "forbidden")
		alice.refused(t, "POST /v1/dead-letters/replay", `{"all":true,`+to+"}", http.StatusForbidden, "forbidden")
	}
	g.reload(t, settingsFile, callers("publish: []"))
	alice.refused(t, replay, "", http.StatusForbidden, "forbidden")
	alice.refused(t, "POST /v1/dead-letters/replay", `{"all":true}`, http.StatusForbidden, "forbidden")
	equal(t, "the destination", alice.finalStatus(t, id).RoutingKey, "unbound")

	g.as(opsKey).call(t, replay, "{"+toQueue+"}", http.StatusOK)
	equal(t, "the status after an admin's replay", alice.finalStatus(t, id).Status, rig.Acked)
	equal(t, "the queue", strings.Join(arrivals(t, queue), " "), id)
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	const rate = "rate: 0.001" // one message, and no other while the test runs
	g := start(t, callers(rate))
	alice := g.as(aliceKey)
	first := alice.with("Idempotency-Key", "k").accept(t, delayed)

	alice.refused(t, "POST "+single, delayed, http.StatusTooManyRequests, "rate_limited")
	resp := alice.with("Idempotency-Key", "new").call(t, "POST "+single, delayed, http.StatusTooManyRequests)
	if seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")); seconds < 900 || seconds > 1000 {
		t.Errorf("Retry-After is %d, want the rest of 1000 s", seconds)
	}
	repeat := alice.with("Idempotency-Key", "k").accept(t, delayed)
	equal(t, "the repeat's ID", repeat.ID, first.ID)
	equal(t, "the repeat's duplicate flag", repeat.Duplicate, true)
	equal(t, "the number stored", g.as(opsKey).overview(t, "").Spool.Accepted, 1)
	g.as(bobKey).call(t, "POST "+batch, arrayOf(10, delayed), http.StatusAccepted)

	g.reload(t, settingsFile, callers(rate+", max_spool_bytes: 1MiB"))
	alice.refused(t, "POST "+single, delayed, http.StatusTooManyRequests, "rate_limited")
}

func TestSpoolShares(t *testing.T) {
	t.Parallel()
	g := start(t, callers("max_spool_bytes: 64KiB")+"spool: {max_bytes: 2MiB}")
	alice, bob := g.as(aliceKey), g.as(bobKey)
	sized := func(kib int) string {
		return fmt.Sprintf(`{"routing_key":"no-such-queue","body":%q}`, strings.Repeat("x", kib<<10))
	}
	first := alice.with("Idempotency-Key", "k").settle(t, sized(40))
	rig.Must(t, g.Restart(t.Context()))

	alice.refused(t, "POST "+single, sized(40), http.StatusTooManyRequests, "share_exceeded")
	equal(t, "the repeat's ID", alice.with("Idempotency-Key", "k").accept(t, sized(40)).ID, first.ID)
	alice.call(t, "DELETE "+single+"/"+first.ID, "", http.StatusOK)
	alice.accept(t, sized(40))

	// Bob's share is half of the spool.
	bob.accept(t, sized(600))
	bob.refused(t, "POST "+single, sized(600), http.StatusTooManyRequests, "share_exceeded")
}

func TestWithoutKeysWebPagesAreRefused(t *testing.T) {
	t.Parallel()
	g := start(t, "")
	for _, header := range [][2]string{
		{"Host", "rebound.example"},
		{"Host", "localhost.example:8080"},
		{"Origin", "https://page.example"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
	} {
		g.anonymous().with(header[0], header[1]).refused(t, "POST "+single, delayed, http.StatusForbidden, "forbidden")
	}
	g.anonymous().with("Host", "rebound.example").refused(t, "GET /v1/overview", "", http.StatusForbidden, "forbidden")
	linked := g.anonymous().with("Sec-Fetch-Site", "cross-site")
	linked.refused(t, "GET /v1/admin/backup", "", http.StatusForbidden, "forbidden")
	linked.call(t, "GET /console", "", http.StatusOK)
	equal(t, "the number stored", g.anonymous().overview(t, "").Spool.Accepted, 0)

	for _, header := range [][2]string{{"Host", "localhost:1"}, {"Host", "[::1]"}, {"Origin", g.URL}, {"Sec-Fetch-Site", "same-origin"}} {
		g.anonymous().with(header[0], header[1]).accept(t, delayed)
	}
}

func TestWithoutKeysOnlyTheLoopbackIsServed(t *testing.T) {
	t.Parallel()
	g := prepare(t)
	g.Args = append(g.Args, "--listen", ":0")
	g.refusesToStart(t, "", "auth.allow_anonymous")
}

func TestAllowedAnonymousCallersAreNotAdmins(t *testing.T) {
	t.Parallel()
	const allow = "auth: {allow_anonymous: true}\n"
	g := start(t, allow)
	anonymous := g.anonymous().with("Host", "gateway.example")
	own := anonymous.accept(t, delayed).ID
	for _, c := range routeCases {
		if c.want == forAdmins {
			anonymous.refused(t, c.route, "", http.StatusForbidden, "forbidden")
		}
	}

	g.reload(t, settingsFile, allow+callers(""))
	hers := g.as(aliceKey).accept(t, delayed).ID
	equal(t, "an anonymous lookup", anonymous.listed(t, "POST "+lookup, idsToLookUp(own, hers)), own+" null")
	anonymous.refused(t, "GET /v1/overview", "", http.StatusUnauthorized, "unauthorized")
	g.as("not-a-key").refused(t, "POST "+single, delayed, http.StatusUnauthorized, "unauthorized")
}

func TestAdminActionsAreLoggedWithWho(t *testing.T) {
	t.Parallel()
	g := start(t, callers(""))
	alice, ops := g.as(aliceKey), g.as(opsKey)
	message := single + "/" + alice.accept(t, delayed).ID
	alice.call(t, "POST /v1/admin/pause", "", http.StatusForbidden)
	alice.call(t, "POST "+message+"/cancel", "", http.StatusOK)
	for _, route := range []string{
		"POST /v1/admin/pause", "POST " + message + "/replay", "POST " + message + "/cancel", "DELETE " + message,
		"POST /v1/admin/resume", "POST /v1/admin/drain", "DELETE /v1/admin/drain", "GET /v1/admin/backup",
	} {
		ops.call(t, route, "", http.StatusOK)
	}
	ops.call(t, "POST /v1/dead-letters/replay", `{"all":true}`, http.StatusOK)
	ops.call(t, "POST /v1/dead-letters/discard", `{"all":true}`, http.StatusOK)

	var logged []string
	for line := range strings.Lines(g.Logs()) {
		var entry struct{ Msg, Caller, Action, From string }
		rig.Must(t, json.Unmarshal([]byte(line), &entry))
		if entry.Msg == "admin action" {
			logged = append(logged, entry.Caller+" "+entry.Action)
			contains(t, "the action's origin", entry.From, "127.0.0.1:")
		}
	}
	want := []string{
		"alice cancel", "ops pause", "ops replay", "ops cancel", "ops discard",
		"ops resume", "ops drain", "ops drain", "ops backup", "ops bulk replay", "ops bulk discard",
	}
	if !slices.Equal(logged, want) {
		t.Errorf("the log has %q, want %q", logged, want)
	}
}
