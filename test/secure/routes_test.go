package secure

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"spoolgate"
	"spoolgate/test/rig"
)

var visitors = [...]struct{ name, authorization string }{
	{"no key", ""},
	{"a wrong key", "Bearer not-a-key"},
	{"another caller", "Bearer " + bobKey},
	{"the owner", "Bearer " + aliceKey},
	{"an admin", "Bearer " + opsKey},
}

// answers holds the status code for each of the visitors.
type answers [len(visitors)]int

var (
	forAnyone  = answers{200, 200, 200, 200, 200}
	forCallers = answers{401, 401, 200, 200, 200}
	forOwner   = answers{401, 401, 404, 200, 200}
	forAdmins  = answers{401, 401, 403, 403, 200}
	forPeers   = answers{403, 403, 403, 403, 403}

	forAdminsButAbsent = answers{401, 401, 403, 403, 404}
)

type routeCase struct {
	route, query, body string
	want               answers
	// subject is an envelope that alice publishes before each call, for its {id}.
	subject string
}

// The cases run in order: resume follows pause, and a drain is undone.
var routeCases = []routeCase{
	{route: "GET /healthz", want: forAnyone},
	{route: "GET /readyz", want: forAnyone},
	{route: "GET /openapi.yaml", want: forAnyone},
	{route: "GET /console", want: forAnyone},

	{route: "POST /v1/messages", query: waiting, body: unroutable, want: forCallers},
	{route: "POST /v1/messages/batch", query: waiting, body: array(unroutable), want: forCallers},
	{route: "POST /v1/publish", query: waiting + "&routing_key=no-such-queue", body: "x", want: forCallers},
	{
		route: "POST /api/exchanges/{vhost}/{name}/publish", want: forCallers,
		body: `{"properties":{},"routing_key":"no-such-queue","payload":"x","payload_encoding":"string"}`,
	},
	{route: "POST /v1/messages/lookup", body: `{"idempotency_keys":["k"]}`, want: forCallers},
	{route: "GET /v1/messages", query: "?status=returned", want: forCallers},
	{route: "POST /v1/dead-letters/replay", body: `{"all":true}`, want: forCallers},
	{route: "POST /v1/dead-letters/discard", body: `{"all":true}`, want: forCallers},
	{route: "GET /v1/replicas", want: forCallers},

	{route: "GET /v1/messages/{id}", subject: delayed, want: forOwner},
	{route: "GET /v1/messages/{id}/envelope", subject: delayed, want: forOwner},
	{route: "POST /v1/messages/{id}/cancel", subject: delayed, want: forOwner},
	{route: "POST /v1/messages/{id}/replay", subject: unroutable, want: forOwner},
	{route: "DELETE /v1/messages/{id}", subject: unroutable, want: forOwner},

	{route: "GET /metrics", want: forAdmins},
	{route: "GET /v1/overview", want: forAdmins},
	{route: "GET /v1/admin/backup", want: forAdmins},
	{route: "POST /v1/admin/pause", want: forAdmins},
	{route: "POST /v1/admin/resume", want: forAdmins},
	{route: "POST /v1/admin/drain", want: forAdmins},
	{route: "DELETE /v1/admin/drain", want: forAdmins},
	{route: "GET /v1/subscriptions/{name}/dead-letters", want: forAdminsButAbsent},
	{route: "POST /v1/subscriptions/{name}/redrive", want: forAdminsButAbsent},

	{route: "POST /v1/cluster/hello", want: forPeers},
}

func TestEveryRouteHasACase(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(spoolgate.OpenAPI)
	rig.Must(t, err)
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			if !slices.ContainsFunc(routeCases, func(c routeCase) bool { return c.route == method+" "+path }) {
				t.Errorf("routeCases does not say who may call %s %s", method, path)
			}
		}
	}
}

func TestWhoMayCallEachRoute(t *testing.T) {
	t.Parallel()
	g := start(t, callers(""))
	for _, c := range routeCases {
		for i, visitor := range visitors {
			t.Run(c.route+" with "+visitor.name, func(t *testing.T) {
				var id string
				switch c.subject {
				case delayed:
					id = g.as(aliceKey).accept(t, c.subject).ID
				case unroutable:
					id = g.as(aliceKey).settle(t, c.subject).ID
				}
				route := strings.NewReplacer("{id}", id, "{vhost}", "%2F", "{name}", "amq.default").Replace(c.route)
				resp := g.anonymous().with("Authorization", visitor.authorization).call(t, route+c.query, c.body, c.want[i])
				if resp.Code == http.StatusUnauthorized && resp.Header.Get("WWW-Authenticate") == "" {
					t.Error("the 401 has no WWW-Authenticate")
				}
			})
		}
	}
}
