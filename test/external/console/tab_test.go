//go:build external

package console

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

const patience = 30 * time.Second

// tab is the console as an operator has it open.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open shows a gateway's console. The test fails if the browser complains of
// anything but a refused request: an exception, or a breach of the page's policy.
func open(t *testing.T, g *rig.Gateway) tab {
	t.Helper()
	return openExpecting(t, g, func(complaint chromedp.ConsoleMessage) bool { return complaint.Source == "network" })
}

func openExpecting(t *testing.T, g *rig.Gateway, expected func(chromedp.ConsoleMessage) bool) tab {
	t.Helper()
	// Its own window, since the console rests while its tab is hidden.
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	complaints := chromedp.Console(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for complaint, err := range complaints {
			if err != nil {
				return
			}
			if complaint.Type != chromedp.ConsoleDebug && !expected(complaint) {
				t.Errorf("the browser says: %s", complaint)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listener.Wait()
	})
	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(g.URL+"/console"))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	rig.Must(p.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	rig.Must(p.t, err)
	return value
}

// sees waits until an element is visible, with all these texts in it.
func (p tab) sees(selector string, texts ...string) {
	p.t.Helper()
	rig.Eventually(p.t, patience, func() error {
		shown := evaluate[string](p, fmt.Sprintf(`(e => e?.checkVisibility() ? e.innerText : "")(document.querySelector(%q))`, selector))
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s lacks %q; it shows:\n%s", selector, text, shown)
			}
		}
		return nil
	})
}

// click presses the first button under an element with this label.
func (p tab) click(id, label string) {
	p.t.Helper()
	p.sees("#"+id, label)
	p.do(chromedp.Click(chromedp.Search(fmt.Sprintf(`(//*[@id=%q]//button[.=%q])[1]`, id, label))))
}

// fill types over what an input holds.
func (p tab) fill(id, text string) {
	p.t.Helper()
	input := chromedp.ID(id)
	p.do(chromedp.WaitVisible(input))
	evaluate[string](p, fmt.Sprintf(`document.getElementById(%q).value = ""`, id))
	p.do(chromedp.SendKeys(input, text))
}

func (p tab) lookUp(id string) {
	p.t.Helper()
	p.fill("lookup-id", id)
	p.click("lookup", "Look up")
}
