//go:build external

package console

import (
	"testing"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

func TestAMistypedKeyIsCountedAndRerouted(t *testing.T) {
	g, queue := startGateway(t), newQueue(t)
	page := open(t, g)
	page.sees("#verdict", "All is well")

	settle(t, g, 1200, envelope{RoutingKey: "order.craeted"})
	settle(t, g, 3, envelope{Exchange: "nowhere", RoutingKey: "order.craeted"})
	page.sees("#problems", "1,203 dead letters")
	page.sees("#dead", "1,200", "no_route", "exchange_not_found")
	page.sees("#backlog", "dead letters 1,203")

	page.click("dead", "Replay…")
	page.sees("#repair-confirm", "Replay 1,200 messages")
	settle(t, g, 5, envelope{RoutingKey: "order.craeted"}) // after the count, so not agreed to
	page.fill("repair-routing-key", queue)
	page.click("repair", "Replay 1,200 messages")
	page.sees("#notice", "Replayed 1,200 messages.")
	awaitDepth(t, queue, 1200)
	page.sees("#problems", "8 dead letters")
}

func TestDiscardWaitsForConsentAndCanCoverAnExchange(t *testing.T) {
	g := startGateway(t)
	settle(t, g, 3, envelope{RoutingKey: "order.1"})
	settle(t, g, 2, envelope{RoutingKey: "order.2"})
	page := open(t, g)

	page.click("dead", "Discard…")
	page.sees("#repair", "for good", "Discard 3 messages")
	page.click("repair", "Cancel")

	page.click("dead", "Discard…")
	page.do(chromedp.Click(chromedp.ID("repair-any-key")))
	page.click("repair", "Discard 5 messages")
	page.sees("#notice", "Discarded 5 messages.")
	page.sees("#dead", "There are none.")
	rig.Must(t, g.AwaitMetric(t.Context(), 0, "gateway_dead_letters"))
}

func TestOneMessageIsFoundReplayedOrDiscarded(t *testing.T) {
	g, queue := startGateway(t), newQueue(t)
	first := settle(t, g, 1, envelope{RoutingKey: "lost", Body: "the first", Headers: []byte(`{"order":590518626939830271}`)})
	second := settle(t, g, 11, envelope{RoutingKey: "lost"})
	page := open(t, g)

	page.click("dead", "Inspect")
	page.sees("#list tbody tr:nth-child(10)", "Open")
	page.click("list", "Show more")
	page.sees("#list tbody tr:nth-child(12)", "Open")
	page.click("list", "Open")
	page.sees("#message", first, "no_route", "the first", `"order": 590518626939830271`)
	page.click("message", "Replay…")
	page.fill("repair-routing-key", queue)
	page.click("repair", "Replay 1 message")
	awaitDepth(t, queue, 1)

	page.lookUp(second)
	page.click("message", "Discard…")
	page.click("repair", "Discard 1 message")
	page.sees("#problems", "10 dead letters")

	page.lookUp(first)
	page.sees("#message", "acked", queue)
	page.click("message", "Close")
	page.lookUp("no/such?id")
	page.sees("#message [role=alert]", "no such")
}

func TestARefusedReplayIsReported(t *testing.T) {
	g := startGateway(t)
	settle(t, g, 2, envelope{RoutingKey: "lost"})
	page := open(t, g)
	page.click("dead", "Replay…")
	page.fill("repair-routing-key", "")
	page.click("repair", "Replay 2 messages")
	page.sees("#notice", "Replayed 0 messages.", "Not finished", "routing_key")
}
