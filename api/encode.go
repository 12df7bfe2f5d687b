package api

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/message"
)

// postable is an envelope that gives the same message when it is posted again.
type postable struct {
	Exchange   string `json:"exchange"`
	RoutingKey string `json:"routing_key"`
	// Body is always a string, since a tool that passes JSON on may reorder its
	// names or round its numbers.
	Body       *string            `json:"body,omitzero"`
	BodyBase64 []byte             `json:"body_base64,omitzero"`
	Headers    jsontext.Value     `json:"headers,omitzero"`
	Properties postableProperties `json:"properties"`
	Mandatory  bool               `json:"mandatory"`
}

type postableProperties struct {
	ContentType     string `json:"content_type"` // even if empty, or the body would imply one
	ContentEncoding string `json:"content_encoding,omitzero"`
	DeliveryMode    int    `json:"delivery_mode,omitzero"`
	Priority        uint8  `json:"priority,omitzero"`
	CorrelationID   string `json:"correlation_id,omitzero"`
	ReplyTo         string `json:"reply_to,omitzero"`
	Expiration      string `json:"expiration,omitzero"`
	MessageID       string `json:"message_id,omitzero"`
	Timestamp       *int64 `json:"timestamp,omitzero"`
	Type            string `json:"type,omitzero"`
	UserID          string `json:"user_id,omitzero"`
	AppID           string `json:"app_id,omitzero"`
}

func presentEnvelope(m *message.Message) postable {
	p := &m.Properties
	e := postable{Exchange: m.Exchange, RoutingKey: m.RoutingKey, Mandatory: m.Mandatory, Properties: postableProperties{
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, Priority: p.Priority, CorrelationID: p.CorrelationID,
		ReplyTo: p.ReplyTo, Expiration: p.Expiration, MessageID: p.MessageID, Type: p.Type, UserID: p.UserID, AppID: p.AppID,
	}}
	if p.Transient {
		e.Properties.DeliveryMode = 1
	}
	if !p.Timestamp.IsZero() {
		e.Properties.Timestamp = new(p.Timestamp.Unix())
	}
	if len(m.Headers) > 0 {
		e.Headers = message.AppendJSON(nil, m.Headers)
	}
	if isText(m.Body) {
		e.Body = new(string(m.Body))
	} else {
		e.BodyBase64 = m.Body
	}
	return e
}

// isText excludes control characters, which take six bytes each in JSON and
// could put an envelope over the limit of a request.
func isText(body []byte) bool {
	return utf8.Valid(body) && !bytes.ContainsFunc(body, func(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' })
}
