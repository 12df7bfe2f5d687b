package broker

import (
	"cmp"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// publishing converts a message, and fills the empty table with its headers.
func publishing(id string, m *message.Message, headers amqp.Table) amqp.Publishing {
	// A trace context among the message's own headers is the more specific one.
	if m.Trace.Parent != "" && m.Headers.Get("traceparent") == nil {
		headers["traceparent"] = m.Trace.Parent
		if m.Trace.State != "" {
			headers["tracestate"] = m.Trace.State
		}
	}
	fillTable(headers, m.Headers)
	headers[message.IDHeader] = id

	p := &m.Properties
	mode := amqp.Persistent
	if p.Transient {
		mode = amqp.Transient
	}
	return amqp.Publishing{
		Headers:         headers,
		ContentType:     p.ContentType,
		ContentEncoding: p.ContentEncoding,
		DeliveryMode:    mode,
		Priority:        p.Priority,
		CorrelationId:   p.CorrelationID,
		ReplyTo:         p.ReplyTo,
		Expiration:      p.Expiration,
		MessageId:       cmp.Or(p.MessageID, id),
		Timestamp:       p.Timestamp,
		Type:            p.Type,
		UserId:          p.UserID,
		AppId:           p.AppID,
		Body:            m.Body,
	}
}

func fillTable(table amqp.Table, fields message.Table) amqp.Table {
	for _, f := range fields {
		table[f.Name] = fieldValue(f.Value)
	}
	return table
}

// fieldValue returns one of the types that the library's tables hold.
func fieldValue(value message.Value) any {
	switch v := value.(type) {
	case message.String:
		return string(v)
	case message.Int:
		return int64(v) // the library cuts a plain int to 32 bits
	case message.Float:
		return float64(v)
	case message.Bool:
		return bool(v)
	case message.Table:
		return fillTable(make(amqp.Table, len(v)), v)
	case message.Array:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = fieldValue(item)
		}
		return items
	default:
		return nil
	}
}
