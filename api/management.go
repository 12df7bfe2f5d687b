package api

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spoolgate/internal/message"
)

// The publish route of RabbitMQ's management API, so that its users need change
// only the address and the password.

const (
	managementPrefix = "/api/exchanges/"
	managementWait   = 5 * time.Second
)

type managementAnswer struct {
	Routed *bool         `json:"routed"`
	ID     string        `json:"id,omitzero"`
	Status message.State `json:"status,omitzero"`
}

// managementError is a problem as RabbitMQ words one.
type managementError struct {
	Error  string `json:"error"`
	Reason string `json:"reason"`
}

func (p *problem) asManagement() *managementError {
	names := map[string]string{codeInvalid.name: "bad_request", codeUnauthorized.name: "not_authorized"}
	return &managementError{cmp.Or(names[p.Code], p.Code), p.Detail}
}

var errNoSuchQueue = errors.New("no queue can have this name")

func (s *Server) publishAsManagement(r request) error {
	exchange, err := s.managementExchange(r.Request.URL)
	if err != nil {
		return err
	}
	receipts, err := s.accept(r, form{
		read:   (*requestBody).readJSON,
		decode: func(data []byte, emit emit) error { return decodeManagement(data, exchange, emit) },
	})
	if errors.Is(err, errNoSuchQueue) {
		return writeJSON(r.Context, http.StatusOK, &managementAnswer{Routed: new(false)})
	} else if err != nil {
		return err
	}

	id := receipts[0].ID
	final := s.awaitFinal(r, managementWait, receipts)
	// A bad outcome hands the message back, so the gateway must not keep it too.
	if final == nil || (final[0].Status != message.Acked && (r.Request.Context().Err() != nil || s.Spool.HandBack(id) != nil)) {
		r.Header("Location", "/v1/messages/"+id.String())
		return writeJSON(r.Context, http.StatusAccepted, &managementAnswer{ID: id.String(), Status: message.Pending})
	}
	switch why := final[0].Reason; {
	case final[0].Status != message.Failed:
		return writeJSON(r.Context, http.StatusOK, &managementAnswer{Routed: new(final[0].Status == message.Acked)})
	case why.Code == message.ExchangeNotFound:
		return newProblem(codeNotFound, "exchange_not_found")
	case why.Code == message.Nacked:
		return newProblem(codeInvalid, "rejected Unable to publish message. Check queue limits.")
	case why.AMQPCode != 0:
		return newProblem(codeInvalid, "%d %s", why.AMQPCode, why.Text)
	default:
		return newProblem(codeInvalid, "%s %s", why.Code, why.Text)
	}
}

// managementExchange reads the path itself, because a router would take the %2F
// of the default vhost for a separator, and pass over the empty exchange name.
func (s *Server) managementExchange(u *url.URL) (string, error) {
	parts := strings.Split(strings.TrimSuffix(strings.TrimPrefix(u.EscapedPath(), managementPrefix), "/"), "/")
	if len(parts) != 3 || parts[2] != "publish" {
		return "", newProblem(codeNotFound, "of the management API, only %s{vhost}/{name}/publish is served", managementPrefix)
	}
	vhost, _ := url.PathUnescape(parts[0]) // the server has checked the escapes
	name, _ := url.PathUnescape(parts[1])
	if vhost != s.VHost {
		return "", newProblem(codeNotFound, "vhost_not_found")
	}
	exchange, err := scalar{text: name}.exchange()
	if err != nil {
		return "", newProblem(codeNotFound, "exchange_not_found")
	}
	return exchange, nil
}
