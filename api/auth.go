package api

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
)

// audience is who may use a route.
type audience int

const (
	anyone audience = iota
	callers
	admins
	peers
)

// checkSender refuses what only pretends to be from a peer, and keeps web pages
// from using an operator's browser: a page can post to the loopback directly,
// or point its own name at it.
func (s *Server) checkSender(r request) error {
	if cluster.Forwarded(r.Request) {
		if err := s.Cluster.Verify(r.Writer, r.Request); err != nil {
			return newProblem(codeForbidden, "%v", err)
		}
		return nil // the first replica has made the other checks
	}
	anonymous := s.Callers.Load().Anonymous()
	if anonymous != nil && anonymous.Admin && !IsLoopback((&url.URL{Host: r.Request.Host}).Hostname()) {
		return newProblem(codeForbidden, "without API keys the gateway answers only to localhost; the Host header names something else")
	}
	// A link may open the console. Other cross-site reads could still start a backup.
	crossSite := r.GetHeader("Sec-Fetch-Site") == "cross-site" && r.FullPath() != "/console"
	if crossSite || s.origins.Check(r.Request) != nil {
		return newProblem(codeForbidden, "cross-site requests from browsers are refused")
	}
	return nil
}

// IsLoopback reports whether a host name or address means this machine only.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// admit returns the caller, if the route's audience includes it.
func (s *Server) admit(r request, allowed audience) (*access.Caller, error) {
	switch {
	case allowed == anyone, allowed == peers && cluster.Forwarded(r.Request):
		return nil, nil
	case allowed == peers:
		return nil, newProblem(codeForbidden, "this route is for the other replicas")
	}
	caller := identify(r.Request, s.Callers.Load())
	switch {
	case caller == nil || (allowed == admins && caller.Name == "" && !caller.Admin && !s.Callers.Load().Keyless()):
		return nil, newProblem(codeUnauthorized, "a valid API key is needed: send Authorization: Bearer KEY, or Basic with the caller's name and key")
	case allowed == admins && !caller.Admin:
		return nil, newProblem(codeForbidden, "this route needs the key of a caller with admin: true")
	default:
		return caller, nil
	}
}

// identify returns nil for wrong credentials, and for none if some are needed.
func identify(r *http.Request, known *access.Callers) *access.Caller {
	credentials := r.Header.Get("Authorization")
	if credentials == "" || known.Keyless() {
		return known.Anonymous()
	}
	if scheme, key, _ := strings.Cut(credentials, " "); strings.EqualFold(scheme, "Bearer") {
		return known.ByKey(strings.TrimSpace(key))
	}
	name, key, _ := r.BasicAuth()
	if caller := known.ByKey(key); caller != nil && caller.Name == name {
		return caller
	}
	return nil
}

// forbiddenField returns the pointer of what would send a message where the
// caller may not publish, or else "".
func forbiddenField(caller *access.Caller, to message.Destination, headers message.Table) string {
	if !caller.Restricted() {
		return ""
	}
	if !caller.MayPublish(to) {
		return "/routing_key"
	}
	if name := caller.ForbiddenCopy(to.Exchange, headers); name != "" {
		return "/headers/" + name
	}
	return ""
}

const notAllowed = "no publish rule of this caller allows this exchange and routing key"

// audit records who changed what.
func (s *Server) audit(r request, action string, details ...slog.Attr) {
	who := slog.String("caller", cmp.Or(r.caller.Name, "anonymous"))
	s.Logger.LogAttrs(r.Request.Context(), slog.LevelInfo, "admin action",
		append([]slog.Attr{slog.String("action", action), who, slog.String("from", r.Request.RemoteAddr)}, details...)...)
}
