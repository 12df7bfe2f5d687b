// Package console is the operator's page. It holds no data and needs no key:
// its script reads the API with the key that the operator gives it.
package console

import (
	_ "embed"
	"net/http"
)

//go:embed console.html
var page []byte

// Serve answers with the page.
func Serve(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	_, _ = w.Write(page) // a client that has left needs no answer
}
