package consume

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

const patience = 30 * time.Second

// vhost is one test's part of the broker.
type vhost struct {
	rig.Broker
	t    *testing.T
	name string
}

func newVHost(t *testing.T) *vhost {
	t.Helper()
	name := strings.ReplaceAll(t.Name(), "/", "-")
	v := &vhost{Broker: rig.Broker{URL: node.URL() + name}, t: t, name: name}
	v.manage(http.MethodPut, "vhosts/"+name, `{}`)
	t.Cleanup(func() { v.manage(http.MethodDelete, "vhosts/"+name, "") })
	return v
}

// manage calls the management API.
func (v *vhost) manage(method, path, body string) []byte {
	v.t.Helper()
	request, err := http.NewRequest(method, node.ManagementURL()+"/api/"+path, strings.NewReader(body)) //nolint:noctx // it also runs after the test's context has ended
	rig.Must(v.t, err)
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	rig.Must(v.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		v.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, answer, err)
	}
	return answer
}

// channel stays open until the test ends.
func (v *vhost) channel() *amqp.Channel {
	v.t.Helper()
	conn, err := amqp.Dial(v.URL)
	rig.Must(v.t, err)
	v.t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	ch, err := conn.Channel()
	rig.Must(v.t, err)
	return ch
}

func (v *vhost) queue(name string, args amqp.Table) {
	v.t.Helper()
	rig.Must(v.t, v.DeclareQueue(v.t.Context(), name, args))
}

func quorum(args amqp.Table) amqp.Table {
	args[amqp.QueueTypeArg] = amqp.QueueTypeQuorum
	return args
}

// put publishes to a queue, as a publisher other than the gateway.
func (v *vhost) put(queue string, messages ...amqp.Publishing) {
	v.t.Helper()
	rig.Must(v.t, v.WithChannel(v.t.Context(), func(ch *amqp.Channel) error {
		if err := ch.Confirm(false); err != nil {
			return err
		}
		var confirms []*amqp.DeferredConfirmation
		for _, m := range messages {
			confirm, err := ch.PublishWithDeferredConfirm("", queue, false, false, m)
			if err != nil {
				return err
			}
			confirms = append(confirms, confirm)
		}
		if slices.ContainsFunc(confirms, func(c *amqp.DeferredConfirmation) bool { return !c.Wait() }) {
			return fmt.Errorf("queue %s nacked", queue)
		}
		return nil
	}))
}

func texts(bodies ...string) (messages []amqp.Publishing) {
	for _, body := range bodies {
		messages = append(messages, amqp.Publishing{Body: []byte(body)})
	}
	return messages
}

func numbers(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprintf("%04d", i))
	}
	return bodies
}

func (v *vhost) awaitDepth(queue string, want int) {
	v.t.Helper()
	rig.Eventually(v.t, patience, func() error {
		depth, err := v.Depth(v.t.Context(), queue)
		if err == nil && depth != want {
			err = fmt.Errorf("queue %s has %d messages ready, want %d", queue, depth, want)
		}
		return err
	})
}

// awaitHeld waits for queues to hold so many messages, ready or not, each given
// as "queue count".
func (v *vhost) awaitHeld(want ...string) {
	v.t.Helper()
	rig.Eventually(v.t, patience, func() error {
		listing, err := node.Ctl(v.t.Context(), "list_queues", "--vhost", v.name, "name", "messages")
		if listing = strings.ReplaceAll(listing, "\t", " "); err == nil && !containsAll(listing, want...) {
			err = fmt.Errorf("the queues hold\n%swant %q", listing, want)
		}
		return err
	})
}

// take empties a queue once it holds count messages.
func (v *vhost) take(queue string, count int) []amqp.Delivery {
	v.t.Helper()
	v.awaitDepth(queue, count)
	all, err := v.ConsumeAll(v.t.Context(), queue)
	rig.Must(v.t, err)
	return all
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type gateway struct {
	*rig.Gateway
	t *testing.T
}

func (v *vhost) prepare(config string) gateway {
	v.t.Helper()
	options := rig.Options{Binary: binary, AMQPURLs: []string{v.URL}, Args: []string{"--config", writeFile(v.t, config)}}
	return gateway{rig.NewStopped(v.t, options), v.t}
}

func (v *vhost) start(config string) gateway {
	v.t.Helper()
	g := v.prepare(config)
	rig.Must(v.t, g.Start(v.t.Context()))
	return g
}

// call fails the test unless the answer has the given status code.
func call[T any](g gateway, code int, method, path, body string) (answer T) {
	g.t.Helper()
	response, err := g.Do(g.t.Context(), rig.Request{Method: method, Path: path, Body: []byte(body)})
	rig.Must(g.t, err)
	if response.Code != code {
		g.t.Fatalf("%s %s answered %s, want %d", method, path, response, code)
	}
	rig.Must(g.t, json.Unmarshal(response.Body, &answer))
	return answer
}

func envelope(exchange, key, body string) string {
	return fmt.Sprintf(`{"exchange":%q,"routing_key":%q,"body":%q}`, exchange, key, body)
}

func (g gateway) accept(envelope string) (id string) {
	g.t.Helper()
	return call[rig.Status](g, http.StatusAccepted, http.MethodPost, "/v1/messages", envelope).ID
}

func (g gateway) deliver(envelope string) (id string) {
	g.t.Helper()
	return call[rig.Status](g, http.StatusOK, http.MethodPost, "/v1/messages?wait=30s&require=acked", envelope).ID
}

type overview struct {
	Problems      []string
	Subscriptions []subscriptionStatus
}

type subscriptionStatus struct {
	Name, Endpoint, State, Error string
	Ready                        *int
	DeadLetters                  *int `json:"dead_letters"`
	Handled                      int  `json:"handled_total"`
}

func (g gateway) overview() overview {
	g.t.Helper()
	return call[overview](g, http.StatusOK, http.MethodGet, "/v1/overview", "")
}

// awaitProblem waits for one sentence in the overview with all the words.
func (g gateway) awaitProblem(words ...string) {
	g.t.Helper()
	rig.Eventually(g.t, patience, func() error {
		problems := g.overview().Problems
		if !slices.ContainsFunc(problems, func(problem string) bool { return containsAll(problem, words...) }) {
			return fmt.Errorf("no problem has %q: %q", words, problems)
		}
		return nil
	})
}

func containsAll(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (g gateway) awaitMetric(want int, name string, labels ...string) {
	g.t.Helper()
	rig.Eventually(g.t, patience, func() error {
		metrics, err := g.Metrics(g.t.Context())
		if got := metrics.Sum(name, labels...); err == nil && (metrics[name] == nil || got != float64(want)) {
			err = fmt.Errorf("%s%v is %v, want %d", name, labels, got, want)
		}
		return err
	})
}

func (g gateway) awaitOutcome(outcome string, want int) {
	g.t.Helper()
	g.awaitMetric(want, "gateway_subscription_messages_total", "outcome="+outcome)
}

func (g gateway) awaitState(state string) {
	g.t.Helper()
	g.awaitMetric(1, "gateway_subscription_state", "state="+state)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func sameOrder(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s are %q, want %q", what, got, want)
	}
}
