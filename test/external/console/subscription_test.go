//go:build external

package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

func TestASubscriptionsDeadLettersArePeekedAtAndRedriven(t *testing.T) {
	var repaired atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !repaired.Load() {
			http.Error(w, "<b>no such customer</b>", http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(endpoint.Close)
	queue, config := newQueue(t), filepath.Join(t.TempDir(), "gateway.yaml")
	rig.Must(t, os.WriteFile(config, fmt.Appendf(nil, "subscriptions: [{name: billing, queue: %s, url: %q}]", queue, endpoint.URL), 0o600))
	g := startGateway(t, "--config", config)
	settle(t, g, 3, envelope{RoutingKey: queue, Body: "an order", Headers: []byte(`{"order":590518626939830271}`)})
	page := open(t, g)
	page.sees("#subscriptions", "billing", "running", endpoint.URL)
	page.sees("#problems", "billing has 3 dead letters")

	page.click("subscriptions", "Peek")
	page.sees("#peek", "The oldest 3 of 3.", "HTTP 422: <b>no such customer</b>")
	page.do(chromedp.Click(chromedp.Search(`(//*[@id="peek"]//summary)[1]`)))
	page.sees("#peek", "1 attempt", "an order", `"order": 590518626939830271`)
	repaired.Store(true)
	page.click("peek", "Redrive 3 messages")
	page.sees("#notice", "Moved 3 messages")
	page.sees("#verdict", "All is well")
	rig.Must(t, g.AwaitMetric(t.Context(), 3, "gateway_subscription_messages_total", "outcome=handled"))
}
