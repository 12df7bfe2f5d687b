package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

// invalid makes a request that must get 400 and name pointer, or something beneath it.
func (g gateway) invalid(t *testing.T, req rig.Request, pointer string) rig.FieldError {
	t.Helper()
	problem := g.refused(t, req, http.StatusBadRequest, "invalid_request")
	i := slices.IndexFunc(problem.Errors, func(e rig.FieldError) bool { return strings.HasPrefix(e.Pointer+"/", pointer+"/") })
	if i < 0 {
		t.Fatalf("no error points at %s: %+v", pointer, problem)
	}
	return problem.Errors[i]
}

type badEnvelope struct{ json, pointer string }

func badEnvelopes() map[string]badEnvelope {
	field := func(name, value string) badEnvelope {
		return badEnvelope{envelope("q", fmt.Sprintf(`"body":"",%q:%s`, name, value)), "/" + name}
	}
	inside := func(object, name, value string) badEnvelope {
		return badEnvelope{field(object, fmt.Sprintf(`{%q:%s}`, name, value)).json, "/" + object + "/" + name}
	}
	tooLong := `"` + strings.Repeat("é", 128) + `"` // 256 bytes in 128 characters
	cases := map[string]badEnvelope{
		"no routing key":       {`{"body":""}`, "/routing_key"},
		"amq.default, no key":  {`{"exchange":"amq.default","body":""}`, "/routing_key"},
		"long routing key":     {`{"body":"","routing_key":` + tooLong + `}`, "/routing_key"},
		"numeric routing key":  {`{"body":"","routing_key":17}`, "/routing_key"},
		"no body":              {`{"routing_key":"q"}`, "/body"},
		"bad base64":           {envelope("q", `"body_base64":"!"`), "/body_base64"},
		"long exchange":        field("exchange", tooLong),
		"mandatory as a word":  field("mandatory", `"yes"`),
		"headers as a list":    field("headers", `["a"]`),
		"properties as a word": field("properties", `"a"`),
		"unknown field":        field("colour", `1`),
		"long header name":     field("headers", `{`+tooLong+`:1}`),
		"long inner name":      field("headers", `{"a":{`+tooLong+`:1}}`),
		"headers too deep":     field("headers", nestedTables(17)),
		"too many headers":     field("headers", `{"a":`+arrayOf(1025, "1")+`}`),
		"headers too large":    field("headers", `{"a":"`+strings.Repeat("x", 64*kib)+`"}`),
		"header beyond int64":  inside("headers", "n", "9223372036854775808"),
		"infinite header":      inside("headers", "n", "1e999"),
		"CC as a string":       inside("headers", "CC", `"q"`),
		"BCC as a string":      inside("headers", "BCC", `"q"`),
		"forged x-death":       inside("headers", "x-death", `[1]`),
		"numeric filter value": inside("headers", "x-stream-filter-value", `1`),
		"unknown property":     inside("properties", "colour", `1`),
		"priority 256":         inside("properties", "priority", `256`),
		"negative priority":    inside("properties", "priority", `-1`),
		"fractional priority":  inside("properties", "priority", `1.5`),
		"delivery mode 3":      inside("properties", "delivery_mode", `3`),
		"expiration as a word": inside("properties", "expiration", `"soon"`),
		"negative expiration":  inside("properties", "expiration", `-1`),
		"endless expiration":   inside("properties", "expiration", `315360000001`),
		"timestamp as a word":  inside("properties", "timestamp", `"yesterday"`),
		"direct reply-to":      inside("properties", "reply_to", `"amq.rabbitmq.reply-to"`),

		"empty idempotency key":  field("idempotency_key", `""`),
		"long idempotency key":   field("idempotency_key", tooLong),
		"numeric ordering key":   field("ordering_key", `17`),
		"unknown failure mode":   field("ordering_on_failure", `"skip"`),
		"hold without a key":     field("ordering_on_failure", `"hold"`),
		"ordered and delayed":    field("ordering_key", `"k","delay":"1s"`),
		"negative delay":         field("delay", `-1`),
		"delay beyond a year":    field("delay", `"366d"`),
		"deliver_at as a word":   field("deliver_at", `"tomorrow"`),
		"deliver_at too far off": field("deliver_at", `"9999-01-01T00:00:00Z"`),
		"deliver_at and delay":   field("deliver_at", `"2020-01-01T00:00:00Z","delay":1`),
		"zero ttl":               field("ttl", `0`),
		"ttl and expiration":     field("ttl", `"1h","properties":{"expiration":1}`),
	}
	for _, name := range []string{"content_type", "content_encoding", "correlation_id", "reply_to", "message_id", "type", "app_id"} {
		cases["long "+name] = inside("properties", name, tooLong)
	}
	return cases
}

func nestedTables(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestBadEnvelopesAreRefusedByFieldAndStoreNothing(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for name, bad := range badEnvelopes() {
		t.Run(name, func(t *testing.T) {
			g.invalid(t, post(single, bad.json), bad.pointer)
			g.invalid(t, post(batch, array(hello("q"), bad.json, hello("q"))), "/1"+bad.pointer)
			g.invalid(t, post(batch, hello("q")+"\n"+bad.json, "Content-Type", "application/x-ndjson"), "/1"+bad.pointer)
		})
	}
	g.requireEmpty(t)
	rig.Must(t, g.Restart(bounded(t)))
	g.requireEmpty(t)
}

func TestUnknownNamesGetTheNearestKnownOne(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for _, tc := range []struct {
		req              rig.Request
		pointer, nearest string
	}{
		{post(single, `{"exchange":"e","routingKey":"q","body":""}`), "/routingKey", "routing_key"},
		{post(single, envelope("q", `"body":"","properties":{"priorty":1}`)), "/properties/priorty", "priority"},
		{post(single, `{"routing_key":"q","payload":""}`), "/payload", "are body, body_base64"},
		{post(raw+"?routing_key=q&exchnage=e", ""), "/exchnage", "exchange"},
	} {
		contains(t, "the error", g.invalid(t, tc.req, tc.pointer).Detail, tc.nearest)
	}
}

func TestMalformedRequestsAreRefusedAndStoreNothing(t *testing.T) {
	t.Parallel()
	g, good := disconnected(t), hello("q")
	packed := gzipped(t, good)
	for name, req := range map[string]rig.Request{
		"empty":                      post(single, ""),
		"not JSON":                   post(single, "routing_key=q&body=hello"),
		"cut short":                  post(single, good[:len(good)-1]),
		"trailing garbage":           post(single, good+"x"),
		"two envelopes":              post(single, good+good),
		"array for one":              post(single, array(good)),
		"both bodies":                post(single, envelope("q", `"body":"a","body_base64":"YQ=="`)),
		"repeated field":             post(single, envelope("q", `"body":"a","routing_key":"other"`)),
		"bad JSON in body":           post(single, envelope("q", `"body":{"a":01}`)),
		"bad UTF-8 in text":          post(single, envelope("q", "\"body\":\"\xff\"")),
		"bad UTF-8 in JSON":          post(single, envelope("q", "\"body\":[\"\xff\"]")),
		"lone surrogate in a header": post(single, envelope("q", `"body":"","headers":{"a":"\ud800"}`)),
		"lone surrogate":             post(single, envelope("q", `"body":"\ud800"`)),
		"not gzip":                   post(single, good, "Content-Encoding", "gzip"),
		"gzip without its end":       post(single, packed[:len(packed)-4], "Content-Encoding", "gzip"),
		"object for a batch":         post(batch, good),
		"batch cut short":            post(batch, "["+good+","),
		"garbage after batch":        post(batch, array(good)+"x"),
		"null in a batch":            post(batch, array(good, "null")),
		"bad NDJSON line":            post(batch, good+"\n{\n"+good, "Content-Type", "application/x-ndjson"),
		"bad query escape":           post(raw+"?routing_key=q&type=%zz", ""),
	} {
		t.Run(name, func(t *testing.T) { g.refused(t, req, http.StatusBadRequest, "invalid_request") })
	}
	g.refused(t, post(single, good, "Content-Encoding", "br"), http.StatusUnsupportedMediaType, "unsupported_encoding")
	g.requireEmpty(t)
}

func TestBadParametersAreRefusedByNameAndStoreNothing(t *testing.T) {
	t.Parallel()
	g, good := disconnected(t), hello("q")
	const toQueue = raw + "?routing_key=q"
	refusedFor := func(parameter string, req rig.Request) {
		t.Run(parameter, func(t *testing.T) {
			problem := g.refused(t, req, http.StatusBadRequest, "invalid_request")
			if !slices.ContainsFunc(problem.Errors, func(e rig.FieldError) bool { return strings.EqualFold(e.Parameter, parameter) }) {
				t.Errorf("no error names the parameter: %+v", problem)
			}
		})
	}
	for _, query := range []string{
		"priority=256", "priority=high", "delivery_mode=3", "expiration=soon", "timestamp=yesterday", "mandatory=perhaps",
		"exchange=" + strings.Repeat("x", 256), "header.CC=q", "routing_key=twice", "colour=red",
		"idempotency_key=", "ordering_key=", "delay=366d", "deliver_at=tomorrow", "ttl=0",
		"copy_headers=A,authorization", "copy_headers=Cookie", "copy_headers=Proxy-Authorization",
	} {
		parameter, _, _ := strings.Cut(query, "=")
		refusedFor(parameter, post(toQueue+"&"+query, ""))
	}
	for _, query := range []string{"wait=61s", "wait=61", "wait=-1s", "wait=soon", "require=acked", "require=sent&wait=1s"} {
		parameter, _, _ := strings.Cut(query, "=")
		refusedFor(parameter, post(single+"?"+query, good))
		refusedFor(parameter, post(batch+"?"+query, array(good)))
		refusedFor(parameter, post(toQueue+"&"+query, ""))
	}
	refusedFor("routing_key", post(raw, ""))
	refusedFor("ce-type", post(toQueue, "", "ce-type", "%ff"))
	refusedFor("Idempotency-Key", post(single, good, "Idempotency-Key", ""))
	refusedFor("Idempotency-Key", post(batch, array(good), "Idempotency-Key", "k", "Idempotency-Key", "twice"))
	refusedFor("Idempotency-Key", post(toQueue, "", "Idempotency-Key", strings.Repeat("k", 256)))
	g.invalid(t, post(single, keyed("q", "one"), "Idempotency-Key", "another"), "/idempotency_key")
	g.requireEmpty(t)
}

func TestUnknownRoutesAnswerWithProblems(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	g.Client = g.Unchecked()
	g.refused(t, get("/v2/messages"), http.StatusNotFound, "not_found")
	g.refused(t, get(raw), http.StatusMethodNotAllowed, "method_not_allowed")
}

func TestLoopbackGatewayRefusesWebPages(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for name, header := range map[string][]string{
		"foreign Host":     {"Host", "rebound.example"},
		"cross-site fetch": {"Sec-Fetch-Site", "cross-site", "Origin", "https://page.example"},
		"older browser":    {"Origin", "https://page.example"},
	} {
		t.Run(name, func(t *testing.T) {
			g.refused(t, post(single, hello("q"), header...), http.StatusForbidden, "forbidden")
		})
	}
	g.requireEmpty(t)
	g.call(t, post(single, hello("q"), "Host", "localhost:8080"), http.StatusAccepted)
	g.call(t, post(single, hello("q"), "Sec-Fetch-Site", "same-origin", "Origin", g.URL), http.StatusAccepted)
}
