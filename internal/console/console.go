// Package console is the operator's page. It holds no data and needs no key:
// its script reads the API with the key that the operator gives it.
//
// The files under script are joined into one module, so they share a scope, and
// those in one folder must load in any order. To add a panel, give it a section in
// console.html and a file in script/panels.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed console.html console.css script
var sources embed.FS

var assembled = sync.OnceValues(assemble)

// Serve answers with the page.
func Serve(w http.ResponseWriter, _ *http.Request) {
	page, policy := assembled()
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	_, _ = io.WriteString(w, page) // a client that has left needs no answer
}

// assemble returns the page, and a policy that allows its style and script and no others.
func assemble() (page, policy string) {
	style := join("console.css")
	script := join("script/lib/*.js", "script/panels/*.js", "script/main.js")
	page = strings.NewReplacer("</style>", style+"</style>", "</script>", script+"</script>").Replace(join("console.html"))
	return page, strings.Join([]string{
		"default-src 'none'",
		"script-src " + hashSource(script),
		"style-src " + hashSource(style),
		"connect-src 'self'",
		"img-src data:", // the empty icon, which saves a request that would fail
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		// With no policy allowed, no string can become markup or code.
		"require-trusted-types-for 'script'",
		"trusted-types 'none'",
	}, "; ")
}

func join(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(sources, pattern) // fails only for a malformed pattern
		for _, name := range names {
			content, _ := sources.ReadFile(name) // embedded, and just listed
			text.Write(content)
		}
	}
	// Browsers hash the text with its line ends made plain, whatever the checkout has.
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
