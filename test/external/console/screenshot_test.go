//go:build external

package console

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

var screenshots = flag.String("screenshots", "", "folder to keep screenshots in; docs/console.png is the top of light.png")

func TestThePageFitsInLightDarkAndNarrow(t *testing.T) {
	g, queue := startGateway(t, "--spool-max-bytes", "4MiB"), newQueue(t)
	rig.Must(t, broker.DeclareExchange(t.Context(), "orders", "topic"))
	rig.Must(t, broker.Bind(t.Context(), queue, "orders", "order.created"))
	order := func(key string) envelope {
		return envelope{Exchange: "orders", RoutingKey: key, Body: `{"order":17,"total":"49.90"}`}
	}
	post(t, g, "/v1/admin/pause?exchange=orders&routing_key=order.refunded", nil)
	settle(t, g, 12, envelope{Exchange: "invoices", RoutingKey: "invoice.sent"})
	page := open(t, g)
	page.sees("#backlog", "dead letters 12")

	// One round for each reading, so that the charts have a shape.
	dead, pending := 12, 0
	for _, copies := range []int{0, 20, 40, 35, 90, 140, 160, 130, 150, 145} {
		settle(t, g, 900+3*copies, order("order.created"))
		settle(t, g, copies+1, order("order.craeted"))
		publish(t, g, "", 30, order("order.refunded"))
		dead, pending = dead+copies+1, pending+30
		page.sees("#backlog", "dead letters "+strconv.Itoa(dead), "pending "+strconv.Itoa(pending))
	}

	dir := cmp.Or(*screenshots, t.TempDir())
	capture := func(name, scheme string, width int64) {
		_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		rig.Must(t, err)
		page.do(chromedp.EmulateViewport(width, 800))
		if evaluate[bool](page, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("%s: the page scrolls sideways", name)
		}
		picture, err := chromedp.Run(page.ctx, chromedp.FullScreenshot(100))
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
	capture("light", "light", 1200)
	capture("dark", "dark", 1200)
	capture("narrow", "light", 390)

	page.do(chromedp.EmulateViewport(1200, 800))
	page.click("dead", "Inspect")
	page.click("list", "Open")
	page.click("message", "Replay…")
	page.sees("#repair", "Replay 1 message")
	capture("dialogs", "dark", 1200)
}
