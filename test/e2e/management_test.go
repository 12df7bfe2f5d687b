package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

func managementPath(exchange string) string { return "/api/exchanges/%2F/" + exchange + "/publish" }

func managementBody(key, properties string) string {
	return fmt.Sprintf(`{"routing_key":%q,"properties":%s,"payload":"hello","payload_encoding":"string"}`, key, properties)
}

// managementRequest is from a user whose password is its name.
func managementRequest(user, path, body string) rig.Request {
	login := base64.StdEncoding.EncodeToString([]byte(user + ":" + user))
	return post(path, body, "Content-Type", "application/json", "Authorization", "Basic "+login)
}

// managementVerdict sends a request as a user, and returns the status code with routed or error.
func managementVerdict(t *testing.T, to *rig.Client, user, path, body string) string {
	t.Helper()
	resp, err := to.Do(t.Context(), managementRequest(user, path, body))
	rig.Must(t, err)
	var answer struct {
		Routed json.RawMessage
		Error  string
	}
	if resp.Code != http.StatusInternalServerError {
		rig.Must(t, json.Unmarshal(resp.Body, &answer))
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s%s", resp.Code, answer.Routed, answer.Error))
}

func rabbitManagement() *rig.Client { return rig.NewClient(node.ManagementURL()).Unchecked() }

// withoutGatewayMarks empties a queue, and drops from its messages what the gateway adds by design.
func withoutGatewayMarks(t *testing.T, queue string) (messages []amqp.Publishing) {
	t.Helper()
	for _, d := range consume(t, queue) {
		if d.MessageId == rig.GatewayID(d) {
			d.MessageId = ""
		}
		if delete(d.Headers, "x-gateway-id"); len(d.Headers) == 0 {
			d.Headers = nil
		}
		messages = append(messages, amqp.Publishing{
			Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, Priority: d.Priority,
			CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId,
			Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
		})
	}
	return messages
}

type managementCase struct {
	path, body string // the path defaults to the default exchange's
	// differs is the gateway's answer where RabbitMQ fails with 500 or damages the message.
	differs string
}

func managementCases(t *testing.T, queue string) map[string]managementCase {
	t.Helper()
	const routed, refused = "200 true", "400 bad_request"
	full, internal, odd := newQueue(t, rig.RejectingAfter(0)), uniqueName(), uniqueName()
	rig.Must(t, broker.WithChannel(t.Context(), func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(internal, amqp.ExchangeFanout, true, false, true, false, nil)
	}))
	rig.Must(t, broker.DeclareExchange(t.Context(), odd+"/a+b c", amqp.ExchangeFanout))
	rig.Must(t, broker.Bind(t.Context(), queue, odd+"/a+b c", ""))

	good, long := managementBody(queue, `{}`), strings.Repeat("x", 256)
	with := func(properties string) string { return managementBody(queue, properties) }
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(good) }
	return map[string]managementCase{
		"routed":              {body: good},
		"unroutable":          {body: managementBody(uniqueName(), `{}`)},
		"empty routing key":   {body: managementBody("", `{}`)},
		"long routing key":    {body: managementBody(long, `{}`)},
		"full queue":          {body: managementBody(full, `{}`)},
		"empty exchange name": {path: managementPath(""), body: good},
		"named exchange":      {path: managementPath(newExchange(t, queue, "#")), body: good},
		"escaped exchange":    {path: managementPath(odd + "%2Fa+b%20c"), body: good},
		"internal exchange":   {path: managementPath(internal), body: good},
		"missing exchange":    {path: managementPath(uniqueName()), body: good},
		"missing vhost":       {path: "/api/exchanges/absent/amq.default/publish", body: good},

		"base64":           {body: edited(`"hello"`, `"AAH/"`, `"string"`, `"base64"`)},
		"bad base64":       {body: edited(`"hello"`, `"?"`, `"string"`, `"base64"`)},
		"unknown encoding": {body: edited(`"string"`, `"utf-8"`)},
		"empty payload":    {body: edited(`"hello"`, `""`)},
		"escaped payload":  {body: edited(`"hello"`, `"\u00e9\n\ud83d\ude00"`)},
		"numeric payload":  {body: edited(`"hello"`, `17`)},
		"no routing key":   {body: edited(`"routing_key"`, `"other"`)},
		"no properties":    {body: edited(`"properties"`, `"other"`)},
		"no payload":       {body: edited(`"payload"`, `"other"`)},
		"no encoding":      {body: edited(`"payload_encoding"`, `"other"`)},
		"unknown fields":   {body: edited(`"payload"`, `"vhost":"/","name":"x","delivery_mode":"1","headers":{"a":1},"props":{},"payload"`)},
		"cut short":        {body: good[:len(good)-1]},
		"no body":          {},

		"every property": {body: with(`{"content_type":"a/b","content_encoding":"c","delivery_mode":2,"priority":3,"correlation_id":"d",
			"reply_to":"e","expiration":"600000","message_id":"m","timestamp":1700000000,"type":"f","user_id":"guest","app_id":"g"}`)},
		"headers":              {body: with(`{"headers":{"text":"a","int":5000000000,"double":1.5,"bool":true,"list":[1,"b"],"table":{"c":"d"}}}`)},
		"copy key":             {body: managementBody(uniqueName(), fmt.Sprintf(`{"headers":{"CC":[%q]}}`, queue))},
		"copy key as a string": {body: with(`{"headers":{"CC":"q"}}`)},
		"null header":          {body: with(`{"headers":{"a":null}}`)},
		"unknown property":     {body: with(`{"colour":"red"}`)},
		"long property":        {body: with(`{"type":"` + long + `"}`)},
		"null property":        {body: with(`{"type":null}`)},
		"numeric expiration":   {body: with(`{"expiration":1000}`)},
		"expiration as a word": {body: with(`{"expiration":"soon"}`)},
		"quoted priority":      {body: with(`{"priority":"1"}`)},
		"another's user_id":    {body: with(`{"user_id":"someone"}`)},

		"properties as a list": {body: with(`[]`), differs: routed},
		"null properties":      {body: with(`null`), differs: routed},
		"numeric routing key":  {body: edited(`"`+queue+`"`, `17`), differs: refused},
		"priority 256":         {body: with(`{"priority":256}`), differs: refused},
		"header beyond int64":  {body: with(`{"headers":{"a":18446744073709551616}}`), differs: refused},
	}
}

func TestManagementRouteAnswersAndDeliversAsRabbitMQDoes(t *testing.T) {
	t.Parallel()
	g, queue, rabbitMQ := connected(t), newQueue(t, nil), rabbitManagement()
	for name, tc := range managementCases(t, queue) {
		t.Run(name, func(t *testing.T) {
			path := cmp.Or(tc.path, managementPath("amq.default"))
			got, delivered := managementVerdict(t, g.Client, "guest", path, tc.body), withoutGatewayMarks(t, queue)
			if tc.differs != "" {
				equal(t, "answer", got, tc.differs)
				return
			}
			equal(t, "answer", got, managementVerdict(t, rabbitMQ, "guest", path, tc.body))
			equal(t, "delivered", delivered, withoutGatewayMarks(t, queue))
		})
	}
	// What was refused is the caller's again.
	equal(t, "dead letters", len(g.listPage(t, "").Messages), 0)
	equal(t, "pending", len(g.listPage(t, "status=pending").Messages), 0)
}

func TestManagementRouteReportsAMissingPermissionAsRabbitMQDoes(t *testing.T) {
	t.Parallel()
	user, rabbitMQ := uniqueName(), rabbitManagement()
	for _, put := range [][2]string{
		{"/api/users/", fmt.Sprintf(`{"password":%q,"tags":"management"}`, user)},
		{"/api/permissions/%2F/", `{"configure":".*","write":"^$","read":".*"}`},
	} {
		req := managementRequest("guest", put[0]+user, put[1])
		req.Method = http.MethodPut
		resp, err := rabbitMQ.Do(t.Context(), req)
		rig.Must(t, err)
		equal(t, "answer to PUT "+put[0], resp.Code, http.StatusCreated)
	}
	g := start(t, rig.Options{AMQPURLs: []string{fmt.Sprintf("amqp://%s:%[1]s@%s/", user, node.Address())}})
	path, body := managementPath("amq.topic"), managementBody("k", `{}`)
	equal(t, "answer", managementVerdict(t, g.Client, user, path, body), managementVerdict(t, rabbitMQ, user, path, body))
}

func TestManagementRouteDefaultsToPersistentAndTakesAKey(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	for range 2 {
		g.call(t, post(managementPath(""), managementBody(queue, `{}`), "Idempotency-Key", "k"), http.StatusOK)
	}
	g.call(t, post(managementPath(""), managementBody(queue, `{"delivery_mode":1}`)), http.StatusOK)
	equal(t, "delivery modes", collect(consume(t, queue), func(d amqp.Delivery) string { return fmt.Sprint(d.DeliveryMode) }), []string{"2", "1"})
}

func TestManagementRouteFreesTheKeyOfAMessageItHandsBack(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), uniqueName()
	req := post(managementPath(""), managementBody(queue, `{}`), "Idempotency-Key", "k")
	contains(t, "the answer", g.call(t, req, http.StatusOK).String(), `"routed":false`)
	rig.Must(t, broker.DeclareQueue(t.Context(), queue, nil))
	contains(t, "the second answer", g.call(t, req, http.StatusOK).String(), `"routed":true`)
	equal(t, "arrivals", len(arrivals(t, queue)), 1)
}

func TestManagementRouteSpoolsWhileTheBrokerIsDown(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	resp := g.call(t, post(managementPath(""), managementBody(queue, `{}`)), http.StatusAccepted)
	contains(t, "the answer", resp.String(), `"routed":null`)
	receipt, err := resp.Status()
	rig.Must(t, err)
	g.restartConnected(t)
	requireOutcome(t, g.finalStatus(t, receipt.ID), acked)
	equal(t, "arrivals", arrivals(t, queue), []string{receipt.ID})
}
