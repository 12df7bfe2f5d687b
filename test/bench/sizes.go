package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
)

// sizes times every route, command and console view on a spool of untuned messages, and on one
// of ten times as many. Its rate is that of `gateway publish` into the larger.
func (t *trial) sizes(ctx context.Context) (sample, error) {
	usual, err := t.survey(ctx, t.stored/100, everyOperation)
	if err != nil {
		return nil, err
	}
	large, err := t.survey(ctx, t.stored/10, everyOperation)
	if err != nil {
		return nil, err
	}
	t.detail = table{{"operation", "work", "ms at " + number(float64(t.stored/100)), "ms at " + number(float64(t.stored/10)), "ratio", "anon RSS MiB"}}
	for i, a := range usual {
		b := large[i]
		t.detail = append(t.detail, []string{
			a.name, string(a.work), number(milliseconds(a.took)), number(milliseconds(b.took)),
			fmt.Sprintf("%.1f", b.took.Seconds()/a.took.Seconds()), fmt.Sprintf("%.0f, %.0f", mebibytes(a.memory), mebibytes(b.memory)),
		})
	}
	return sample{answered: perSecond(t.stored/10, large[0].took)}, nil
}

func everyOperation(s *survey) {
	s.once("`publish` all as NDJSON, as ten callers", tenfold, s.publishAll)
	if s.err = cmp.Or(s.err, s.awaitFates()); s.err != nil {
		return
	}
	for _, part := range []func(){s.readingRoutes, s.consoleViews, s.readingCommands, s.changingRoutes, s.changingCommands, s.spoolCommands} {
		part()
	}
}

// rare is a filter that few messages match, so that a list of them reads the whole spool.
const rare = "caller=caller-9&routing_key=order.7"

func (s *survey) readingRoutes() {
	for _, path := range []string{
		"/healthz", "/readyz", "/metrics", "/openapi.yaml", "/v1/replicas", "/v1/overview",
		"/v1/messages?status=pending&limit=1000", deadLetters + "&limit=1000",
	} {
		s.often("GET "+path, same, s.get(path))
	}
	s.often("GET /v1/messages/{id}", same, s.get("/v1/messages/"+s.ids[acked][0]))
	s.often("GET /v1/messages/{id}/envelope", same, s.get("/v1/messages/"+s.ids[paused][0]+"/envelope"))
	s.often("POST /v1/messages/lookup, 1,000 IDs", same, s.lookUp("ids", s.ids[acked]))
	s.often("POST /v1/messages/lookup, 1,000 keys", same, s.lookUp("idempotency_keys", s.keys))
	s.often("every page of pending, few matching", tenfold, s.pages("status=pending&"+rare))
	s.often("every page of dead letters, few matching", tenfold, s.pages("status=returned,failed&"+rare))
	s.often("POST /v1/dead-letters/discard, dry run", tenfold, s.post("/v1/dead-letters/discard", `{"all":true,"dry_run":true}`))
}

func (s *survey) consoleViews() {
	message := "/v1/messages/" + s.ids[returned][0]
	s.often("console: open", same, s.get("/console", "/v1/replicas", "/v1/overview"))
	s.often("console: inspect a small group", tenfold, s.pages("status=failed&reason=expired&exchange="+fanout+"&limit=10&"+rare))
	s.often("console: one message", same, s.get(message, message+"/envelope"))
	s.often("console: count a group to replay", tenfold, s.post("/v1/dead-letters/replay", `{"reason":"no_route","routing_key":"order.7","dry_run":true}`))
	s.often("console: peek", same, s.get("/v1/subscriptions/bench/dead-letters"))
}

func (s *survey) readingCommands() {
	for _, line := range []string{"version", "keygen someone", "health", "config check", "doctor", "overview", "dead-letters list", "subscription peek bench"} {
		s.often("`"+line+"`", same, s.command(line))
	}
	s.often("`status`, 5% by ID", tenfold, s.command("status", s.ids[acked][:s.count/20]...))
	s.often("`status --by-key`, 5%", tenfold, s.command("status --by-key", s.keys[:s.count/20]...))
	s.often("`envelope`, 0.5%", tenfold, s.command("envelope", s.ids[paused][:s.count/200]...))
	for _, line := range []string{"list --limit 0", "list --limit 0 --json", "list --caller caller-9 -r order.7"} {
		s.once("`dead-letters "+line+"`", tenfold, s.command("dead-letters "+line))
	}
	s.often("`dead-letters replay --all --dry-run`, under rules", tenfold, func() error {
		return s.execute(invocation{caller: 1, args: strings.Fields("dead-letters replay --all --dry-run")})
	})
}

func (s *survey) changingRoutes() {
	m := message{exchange: fanout, routingKey: "order.1", body: document(kib)}
	s.often("POST /v1/publish", same, s.post(raw.path(m), m.body))
	s.often("POST /v1/messages", same, s.post(envelope.path(m), asEnvelope(m)))
	s.often("POST /v1/messages/batch, 100", same, s.post(array.path(m), array.body([]message{m})))
	s.often("POST /api/exchanges/…/publish", same, s.post(managementCall.path(m), asManagementCall(s.plain())))
	s.often("POST /v1/messages/{id}/cancel", same, func() error { return s.post("/v1/messages/"+s.take(paused, 1)[0]+"/cancel", "")() })
	s.often("POST /v1/messages/{id}/replay", same, func() error { return s.post("/v1/messages/"+s.take(expired, 1)[0]+"/replay", "")() })
	s.often("DELETE /v1/messages/{id}", same, func() error { return s.send(http.MethodDelete, "/v1/messages/"+s.take(returned, 1)[0], "") })
	s.often("POST /v1/admin/pause and resume", same, inTurn(s.post("/v1/admin/pause?exchange=x", ""), s.post("/v1/admin/resume?exchange=x", "")))
	s.often("POST and DELETE /v1/admin/drain", same,
		inTurn(s.post("/v1/admin/drain", ""), func() error { return s.send(http.MethodDelete, "/v1/admin/drain", "") }))
}

func (s *survey) changingCommands() {
	s.often("`publish` one", same, s.command("publish -r order.1 -e "+fanout+" hello"))
	s.often("`pause` and `resume`", same, inTurn(s.command("pause -e x"), s.command("resume -e x")))
	s.often("`drain` and `drain --undo`", same, inTurn(s.command("drain"), s.command("drain --undo")))
	s.once("`cancel`, 0.5%", tenfold, s.command("cancel", s.take(paused, s.count/200)...))
	s.once("`dead-letters discard`, 0.5% by ID", tenfold, s.command("dead-letters discard", s.take(returned, s.count/200)...))
	s.once("`subscription redrive`, 1%", tenfold, s.command("subscription redrive bench"))
	s.once("`spool backup`", tenfold, s.command("spool backup backup.db"))
	s.once("`dead-letters replay --reason no_route`", tenfold, s.command("dead-letters replay --reason no_route --to-exchange "+fanout))
	s.once("`dead-letters discard --reason expired`", tenfold, s.command("dead-letters discard --reason expired"))
}

func (s *survey) spoolCommands() {
	g := s.gateway
	start := func() error { return errors.Join(g.Start(s.ctx), g.awaitReady(s.ctx)) }
	stop := func() error { return g.Stop(s.ctx) }
	g.Kill()
	s.once("`serve`, after a crash", tenfold, start)
	s.once("`serve`, stopped and started", same, inTurn(stop, start))
	s.err = cmp.Or(s.err, stop())
	s.once("`spool compact`", tenfold, s.command("spool compact --spool-dir", g.SpoolDir))
	s.once("`spool restore`", tenfold, s.command("spool restore backup.db --spool-dir restored"))
	s.once("`spool check`", tenfold, s.command("spool check --spool-dir restored"))
	s.once("`spool export`", tenfold, s.command("spool export export.ndjson --spool-dir restored"))
	s.once("`spool import`", tenfold, s.command("spool import export.ndjson --spool-dir imported"))
	g.SpoolDir = filepath.Join(s.dir, "restored")
	s.once("`serve`, after a restore", tenfold, start)
}
