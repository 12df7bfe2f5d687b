package api

import (
	"slices"
	"unicode/utf8"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

func presentEnvelope(m *message.Message) wire.Envelope {
	p := &m.Properties
	e := wire.Envelope{Exchange: m.Exchange, RoutingKey: m.RoutingKey, Mandatory: m.Mandatory, Properties: wire.Properties{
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
	return utf8.Valid(body) && !slices.ContainsFunc(body, func(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' })
}
