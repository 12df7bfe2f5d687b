//go:build external

package console

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

func TestAnOutageShowsWhyMessagesWait(t *testing.T) {
	g := rig.New(t, rig.Options{Binary: binary})
	post(t, g, "/v1/admin/pause?exchange=audit", nil)
	publish(t, g, "", 40, envelope{RoutingKey: "orders"})
	publish(t, g, "", 7, envelope{Exchange: "audit"})
	publish(t, g, "", 2, envelope{RoutingKey: "reminders", Delay: "1h"})

	page := open(t, g)
	page.sees("#problems", "has been down", "paused")
	page.sees("#brokers", "down", "connection refused")
	page.sees("#waiting", "40", "broker_unreachable", "paused", "delayed")
	page.sees("#pauses", "audit → (any key)")
	page.click("waiting", "Inspect")
	page.click("list", "Open")
	page.sees("#message", "pending", "Body")

	g.Kill()
	page.sees("#problems", "cannot be read")
	rig.Must(t, g.Start(t.Context()))
	page.sees("#problems", "has been down")
}

// A real job is over between two readings, so this one is added to the gateway's answers.
func TestABulkJobShowsItsProgress(t *testing.T) {
	page := open(t, startGateway(t))
	evaluate[bool](page, `{
		const ask = fetch;
		const job = {action: "replay", started_at: new Date(), total: 2000000, scanned: 500000, matched: 480000};
		window.fetch = async (...request) => Response.json({...await (await ask(...request)).json(), jobs: [job]});
	} true`)
	page.sees("#jobs", "replay", "480,000 messages")
	if done := evaluate[float64](page, `document.querySelector("#jobs progress").position`); done != 0.25 {
		t.Errorf("the bar stands at %v, want 0.25", done)
	}
}

func TestARefreshKeepsTheFocus(t *testing.T) {
	g := startGateway(t)
	settle(t, g, 1, envelope{RoutingKey: "lost"})
	page := open(t, g)
	page.sees("#dead", "Inspect")
	page.do(chromedp.Focus(chromedp.CSS("#dead button")))
	settle(t, g, 76, envelope{RoutingKey: "lost"})
	page.sees("#dead", "77")
	page.sees(":focus", "Inspect")
}

func TestEveryReplicaIsVisited(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	rig.Must(t, os.WriteFile(secret, []byte("a secret of the replicas\n"), 0o600))
	options := rig.Options{Binary: binary, AMQPURLs: []string{broker.URL}}
	east, west := rig.NewStopped(t, options), rig.NewStopped(t, options)
	for name, g := range map[string]*rig.Gateway{"east": east, "west": west} {
		g.Args = []string{
			"--cluster-name", name, "--cluster-peers", "east=" + east.URL + ",west=" + west.URL,
			"--cluster-key-owners", "east", "--cluster-secret-file", secret,
		}
		rig.Must(t, g.Start(t.Context()))
	}
	queue := newQueue(t)
	settle(t, east, 3, envelope{RoutingKey: "lost"})
	settle(t, west, 4, envelope{RoutingKey: "lost"})

	page := open(t, east)
	page.sees("#replicas", "east", "west")
	page.sees("#dead td", "7")
	page.click("dead", "Inspect")
	page.sees("#list", "east", "west")
	page.click("list", "Close")
	page.click("dead", "Replay…")
	page.fill("repair-routing-key", queue)
	page.click("repair", "Replay 7 messages")
	awaitDepth(t, queue, 7)

	settle(t, east, 2, envelope{RoutingKey: "astray"})
	west.Kill()
	page.sees("#replicas", "unreachable")
	page.sees("#dead", "astray")
	page.click("dead", "Discard…")
	page.sees("#repair", "Left out: west", "Discard 2 messages")
}
