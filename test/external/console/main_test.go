//go:build external

// Package console drives the console in headless Chromium, against the real
// binary and a real RabbitMQ.
package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// Shared by all tests, each of which has a tab, a gateway and queues of its own.
var (
	binary  string
	broker  rig.Broker
	browser context.Context
)

func TestMain(m *testing.M) {
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		chromium, err := exec.LookPath("chromium")
		if err != nil {
			return errors.New("chromium is not on PATH: install Debian's package chromium, or run .ci/install.d/console.sh")
		}
		var node *rabbit.Node
		if binary, node, err = s.Start(ctx, rig.BuildOptions{}, rabbit.Options{}); err != nil {
			return err
		}
		broker = rig.Broker{URL: node.URL()}

		ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
		defer stop()
		browser, stop = chromedp.NewContext(ctx)
		defer stop()
		if err := chromedp.Do(browser); err != nil {
			return fmt.Errorf("start Chromium: %w", err)
		}
		m.Run()
		return nil
	})
}

func startGateway(t *testing.T, args ...string) *rig.Gateway {
	t.Helper()
	return rig.New(t, rig.Options{Binary: binary, AMQPURLs: []string{broker.URL}, Args: args})
}

func newQueue(t *testing.T) string {
	t.Helper()
	name := rand.Text()
	rig.Must(t, broker.DeclareQueue(t.Context(), name, nil))
	return name
}

func awaitDepth(t *testing.T, queue string, want int) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		depth, err := broker.Depth(t.Context(), queue)
		if err == nil && depth != want {
			err = fmt.Errorf("the queue holds %d messages, want %d", depth, want)
		}
		return err
	})
}

type envelope struct {
	Exchange   string          `json:"exchange"`
	RoutingKey string          `json:"routing_key"`
	Body       string          `json:"body"`
	Headers    json.RawMessage `json:"headers,omitempty"`
	Delay      string          `json:"delay,omitempty"`
}

func post(t *testing.T, g *rig.Gateway, path string, body []byte) *rig.Response {
	t.Helper()
	resp, err := g.Post(t.Context(), path, body)
	rig.Must(t, err)
	if !resp.Succeeded() {
		t.Fatalf("POST %s: %s", path, resp)
	}
	return resp
}

// publish sends copies of a message, and returns the ID of the first.
func publish(t *testing.T, g *rig.Gateway, query string, copies int, message envelope) string {
	t.Helper()
	body, err := json.Marshal(slices.Repeat([]envelope{message}, copies))
	rig.Must(t, err)
	statuses, err := post(t, g, "/v1/messages/batch"+query, body).Statuses()
	rig.Must(t, err)
	return statuses[0].ID
}

// settle is publish, and waits for the outcomes.
func settle(t *testing.T, g *rig.Gateway, copies int, message envelope) string {
	t.Helper()
	return publish(t, g, "?wait=60s", copies, message)
}
