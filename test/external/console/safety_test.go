//go:build external

package console

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"spoolgate/test/rig"
)

func TestWhatCallersWroteIsOnlyEverText(t *testing.T) {
	const markup = `"></code></script><img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	g := startGateway(t)
	settle(t, g, 2, envelope{RoutingKey: markup + "\u202e\n", Body: markup, Headers: fmt.Appendf(nil, `{%q:%[1]q}`, markup)})
	settle(t, g, 1, envelope{Exchange: markup})
	page := open(t, g)

	page.sees("#problems", "<img src=x")
	page.sees("#dead", markup+`\u{202e}\u{a}`, "no exchange '"+markup)
	page.click("dead", "Inspect")
	page.click("list", "Open")
	page.sees("#message pre", markup)
	page.click("message", "Close")
	page.click("list", "Close")
	page.lookUp(markup)
	page.sees("#message-title", markup)
	page.click("message", "Close")
	if evaluate[bool](page, `"ran" in window || document.images.length > 0 || document.scripts.length > 1`) {
		t.Error("a caller's text became markup")
	}

	// The key's line break does not survive an input, and must survive the replay.
	page.click("dead", "Replay…")
	page.click("repair", "Replay 2 messages")
	rig.Must(t, g.AwaitMetric(t.Context(), 4, "gateway_messages_settled_total", "status=returned"))
	page.do(chromedp.Reload())
	page.sees("#dead", markup+`\u{202e}\u{a}`)
}

func TestTheBrowserEnforcesThePolicy(t *testing.T) {
	g := startGateway(t)
	page := openExpecting(t, g, func(chromedp.ConsoleMessage) bool { return true })
	page.sees("#verdict", "All is well")
	for directive, attempt := range map[string]string{
		"require-trusted-types-for": `document.body.innerHTML = "<b>"`,
		"trusted-types":             `trustedTypes.createPolicy("any", {})`,
		"style-src-attr":            `document.body.setAttribute("style", "color: red")`,
		"img-src":                   `new Image().src = "healthz"`,
	} {
		got := evaluate[string](page, `new Promise((resolve) => {
			addEventListener("securitypolicyviolation", (e) => resolve(e.effectiveDirective), {once: true});
			setTimeout(resolve, 30000, "nothing");
			try { `+attempt+` } catch {}
		})`)
		if got != directive {
			t.Errorf("%s was stopped by %s, want %s", attempt, got, directive)
		}
	}

	resp, err := g.Get(t.Context(), "/console")
	rig.Must(t, err)
	if policy := resp.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is not strict: %s", policy)
	}
}

func TestAnAdminsKeyIsAskedForAndKeptInTheTab(t *testing.T) {
	const adminKey, callerKey = "the-key-of-an-admin", "the-key-of-a-caller"
	config := filepath.Join(t.TempDir(), "gateway.yaml")
	rig.Must(t, os.WriteFile(config, fmt.Appendf(nil,
		`callers: [{name: ops, admin: true, key_sha256: ["%x"]}, {name: shop, key_sha256: ["%x"]}]`,
		sha256.Sum256([]byte(adminKey)), sha256.Sum256([]byte(callerKey))), 0o600))
	page := open(t, startGateway(t, "--config", config))
	offer := func(key string) {
		page.fill("key-value", key)
		page.click("key", "Use key")
	}

	offer("wrong")
	page.sees("#key-error", "does not know")
	offer(callerKey)
	page.sees("#key-error", "not an admin's")
	offer(adminKey)
	page.sees("#verdict", "All is well")
	page.do(chromedp.Reload())
	page.sees("#verdict", "All is well")
	if kept := evaluate[string](page, `JSON.stringify(localStorage) + document.cookie + location.href`); strings.Contains(kept, adminKey) {
		t.Errorf("the key outlives the tab: %s", kept)
	}

	page.do(chromedp.Click(chromedp.ID("forget-key")), chromedp.WaitVisible(chromedp.ID("key-value")))
	if evaluate[int](page, `sessionStorage.length`) != 0 {
		t.Error("the key was not forgotten")
	}
}
