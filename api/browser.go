package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
)

// guardBrowsers keeps web pages from using a gateway that asks for no key. A
// page can post to the loopback directly, or point its own name at it.
func (s *Server) guardBrowsers() func(*gin.Context) error {
	origins := http.NewCrossOriginProtection()
	return func(c *gin.Context) error {
		if !s.AnyHost && !IsLoopback((&url.URL{Host: c.Request.Host}).Hostname()) {
			return newProblem(codeForbidden, "without API keys the gateway answers only to localhost; the Host header names something else")
		}
		if origins.Check(c.Request) != nil {
			return newProblem(codeForbidden, "cross-site requests from browsers are refused")
		}
		return nil
	}
}

// IsLoopback reports whether a host name or address means this machine only.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
