package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spoolgate/test/rig"
)

// A fate is where a survey's message comes to rest.
type fate int

const (
	acked fate = iota
	returned
	expired
	paused
	delayed
)

// surveyCallers each publish the same lines. The first is an admin, and the others have rules.
const surveyCallers = 10

// A survey times operations on one spool of count messages. The first error sticks, and ends it.
type survey struct {
	*trial
	ctx     context.Context
	count   int
	dir     string
	gateway *gateway

	lines []byte
	fates []fate            // of each line
	keys  []string          // of each line
	ids   map[fate][]string // in no order

	commandMemory float64
	timings       []timing
	err           error
}

// A timing is what one operation took. Its memory is the command's, or else the gateway's.
type timing struct {
	name   string
	work   work
	took   time.Duration
	memory float64
}

// work is how much more an operation has to do on ten times the spool.
type work string

const (
	same    work = "1×"
	tenfold work = "10×"
)

func (t *trial) survey(ctx context.Context, count int, operations func(*survey)) (_ []timing, err error) {
	s := &survey{trial: t, ctx: ctx, count: count, ids: map[fate][]string{}}
	if s.dir, err = os.MkdirTemp(t.scratch, "survey-"); err != nil {
		return nil, err
	}
	s.writeLines()
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer endpoint.Close()
	if err := os.WriteFile(s.configFile(), s.config(endpoint.URL), 0o600); err != nil {
		return nil, err
	}
	subscriber := *t
	subscriber.queue = &queue{broker: t.queue.broker, name: t.queue.name + ".dlq"}
	opts := t.options()
	opts.SpoolDir, opts.Args = filepath.Join(s.dir, "spool"), []string{"--config", s.configFile()}

	_, err = withGateway(ctx, opts, func(g *gateway) (sample, error) {
		s.gateway, g.HTTP.Transport = g, asAdmin{&http.Transport{}}
		declaring, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		s.err = inTurn(
			func() error { return rig.Until(declaring, func() error { return subscriber.queue.expect(ctx, 0, 0) }) },
			func() error { return subscriber.fillQueue(ctx, count/100) },
			s.post("/v1/admin/pause?exchange="+fanout, ""),
		)()
		operations(s)
		return nil, s.err
	})
	return s.timings, errors.Join(err, t.queue.broker.DeleteQueue(ctx, subscriber.queue.name))
}

func (s *survey) configFile() string { return filepath.Join(s.dir, "gateway.yaml") }

func surveyKey(caller int) string { return fmt.Sprintf("key-%040d", caller) }

func (s *survey) config(endpoint string) []byte {
	text := fmt.Appendf(nil, "subscriptions: [{name: bench, queue: %s, url: %q, retry: []}]\ncallers:\n", s.queue.name, endpoint)
	rights := "admin: true"
	for i := range surveyCallers {
		text = fmt.Appendf(text, "- {name: caller-%d, key_sha256: \"%x\", %s}\n", i, sha256.Sum256([]byte(surveyKey(i))), rights)
		rights = `publish: [{exchange: "amq.*", routing_key: "order.#"}]`
	}
	return text
}

type asAdmin struct{ *http.Transport }

func (a asAdmin) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+surveyKey(0))
	return a.Transport.RoundTrip(r)
}

// writeLines mixes the fates, so that no two neighbours in the spool need be alike.
func (s *survey) writeLines() {
	random := rand.New(rand.NewPCG(3, 4))
	for n := range s.count / surveyCallers {
		m, f := untunedMessage(random, n), paused
		has := func(member string) bool { return strings.Contains(m.members, member) }
		switch percent := random.IntN(100); {
		case percent < 25:
			f, m.exchange, m.members = acked, "amq.direct", m.members+`,"mandatory":false`
		case percent < 40:
			f, m.exchange = returned, "amq.topic"
		case has(longTTL(n)): // these die in another order than they came in
			f, m.members = expired, strings.Replace(m.members, longTTL(n), fmt.Sprintf(`,"ttl":"%dms"`, 1+random.IntN(1000)), 1)
		case percent < 70 && !has(`"ordering_key"`) && !has(`"delay"`):
			f, m.members = delayed, m.members+fmt.Sprintf(`,"delay":"%dm"`, 60+random.IntN(1000))
		}
		if n%10 == 0 {
			m.routingKey = fmt.Sprint("order.single.", n)
		}
		key := fmt.Sprint("line:", n+1)
		if has(freshKey(n)) {
			key = fmt.Sprint(nonce, "-", n)
		}
		s.lines, s.fates, s.keys = append(s.lines, asEnvelope(m)+"\n"...), append(s.fates, f), append(s.keys, key)
	}
}

func (s *survey) publishAll() error {
	for caller := range surveyCallers {
		var receipts bytes.Buffer
		err := s.execute(invocation{caller, []string{"publish", "--idempotency-key", "line"}, bytes.NewReader(s.lines), &receipts})
		if err != nil {
			return err
		}
		for _, f := range s.fates {
			receipt, _ := receipts.ReadString('\n') // one that is missing fails its first use
			id, _, _ := strings.Cut(receipt, " ")
			s.ids[f] = append(s.ids[f], id)
		}
	}
	return nil
}

func (s *survey) awaitFates() error {
	for _, ids := range s.ids {
		rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	}
	now, err := s.gateway.awaitPending(s.ctx, len(s.ids[paused])+len(s.ids[delayed]))
	dead := len(s.ids[returned]) + len(s.ids[expired])
	return errors.Join(err, within("the dead letters are", now.dead, dead, dead))
}

// take returns IDs for an operation that uses them up.
func (s *survey) take(f fate, count int) (ids []string) {
	ids, s.ids[f] = s.ids[f][:count], s.ids[f][count:]
	return ids
}

func (s *survey) once(name string, w work, operation func() error) { s.time(name, w, 1, operation) }

func (s *survey) often(name string, w work, operation func() error) { s.time(name, w, 5, operation) }

// time notes the median of so many runs.
func (s *survey) time(name string, w work, runs int, operation func() error) {
	if s.err != nil {
		return
	}
	s.commandMemory = 0
	times := make([]time.Duration, runs)
	for i := range times {
		if times[i], s.err = timed(operation); s.err != nil {
			s.err = fmt.Errorf("%s: %w", name, s.err)
			return
		}
	}
	slices.Sort(times)
	server, _ := readUsage(s.gateway.PID()) // zero while it is stopped
	s.timings = append(s.timings, timing{name, w, times[runs/2], cmp.Or(s.commandMemory, server.anonRSS)})
}

func inTurn(operations ...func() error) func() error {
	return func() error {
		for _, operation := range operations {
			if err := operation(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *survey) send(method, path, body string) error {
	answer, err := s.gateway.Do(s.ctx, rig.Request{Method: method, Path: path, Body: []byte(body)})
	if err == nil && !answer.Succeeded() {
		return errors.New(answer.String())
	}
	return err
}

func (s *survey) get(paths ...string) func() error {
	var calls []func() error
	for _, path := range paths {
		calls = append(calls, func() error { return s.send(http.MethodGet, path, "") })
	}
	return inTurn(calls...)
}

func (s *survey) post(path, body string) func() error {
	return func() error { return s.send(http.MethodPost, path, body) }
}

func (s *survey) lookUp(by string, names []string) func() error {
	body, _ := json.Marshal(map[string][]string{by: names[:min(len(names), pageSize)]}) // strings always encode
	return s.post("/v1/messages/lookup", string(body))
}

// pages follows a list to its end.
func (s *survey) pages(query string) func() error {
	type cursor struct {
		Next string
		More bool
	}
	return func() (err error) {
		for at := (cursor{More: true}); at.More && err == nil; {
			at, err = call[cursor](s.ctx, s.gateway, http.MethodGet, "/v1/messages?"+query+"&after="+at.Next, "")
		}
		return err
	}
}

// An invocation is one run of the gateway's command line.
type invocation struct {
	caller int
	args   []string
	stdin  io.Reader
	stdout io.Writer
}

func (s *survey) command(line string, args ...string) func() error {
	return func() error { return s.execute(invocation{args: append(strings.Fields(line), args...)}) }
}

func (s *survey) execute(in invocation) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(s.ctx, s.build.binary, in.args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, in.stdin, in.stdout, &stderr
	cmd.Env = []string{
		"GATEWAY_URL=" + s.gateway.URL, "GATEWAY_KEY=" + surveyKey(in.caller), "GATEWAY_CONFIG=" + s.configFile(),
		"GATEWAY_AMQP_URLS=" + s.node.URL(), "GATEWAY_MANAGEMENT_URL=" + s.node.ManagementURL(),
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := every(5*time.Millisecond, func() error {
		now, _ := readUsage(cmd.Process.Pid) // zero once it has ended
		s.commandMemory = max(s.commandMemory, now.anonRSS)
		return nil
	})
	err := cmd.Wait()
	// The exit codes of these two tell what they found.
	if code := cmd.ProcessState.ExitCode(); (in.args[0] == "status" && code >= 4) || (in.args[0] == "doctor" && code == 1) {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("%w: %.1000s", err, &stderr)
	}
	return errors.Join(err, stop())
}
