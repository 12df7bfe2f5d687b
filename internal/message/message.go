// Package message defines the nouns that every layer shares: what is
// published, how it is named, and how it ended.
package message

import (
	"strings"
	"time"
)

// IDHeader is the AMQP header that carries the gateway's ID.
const IDHeader = "x-gateway-id"

// DirectReplyTo is RabbitMQ's pseudo-queue for RPC replies.
const DirectReplyTo = "amq.rabbitmq.reply-to"

// IsDirectReply reports whether a routing key is for DirectReplyTo. A malformed
// one makes RabbitMQ 3.10 close the connection.
func IsDirectReply(routingKey string) bool { return strings.HasPrefix(routingKey, DirectReplyTo) }

// Destination is where a message is published. The empty exchange is the
// broker's default one.
type Destination struct {
	Exchange   string
	RoutingKey string
}

// CanonicalExchange returns "" for amq.default, which is what RabbitMQ's tools
// call the default exchange, but not a name that the broker takes.
func CanonicalExchange(name string) string {
	if name == "amq.default" {
		return ""
	}
	return name
}

// Message is everything that the broker is given.
type Message struct {
	Destination
	// Mandatory asks the broker to return the message if no queue takes it.
	Mandatory  bool
	Properties Properties
	Headers    Table
	Trace      Trace
	Body       []byte
}

// Terms tell the gateway when and how to send a message. The broker never
// sees them.
type Terms struct {
	IdempotencyKey string
	OrderingKey    string
	// HoldOnFailure makes this message, as a dead letter, block its ordering key.
	HoldOnFailure bool
	DeliverAt     time.Time
	// TTL counts from when the message is due.
	TTL time.Duration
	// NoRetryFor makes a nack final for this long, for a caller who is waiting
	// to take the message back.
	NoRetryFor time.Duration
}

// Owner is the scope of idempotency and ordering keys.
type Owner struct {
	Caller    string
	Partition string
}

// Properties are AMQP's basic properties. A zero field is not sent.
type Properties struct {
	ContentType     string
	ContentEncoding string
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Type            string
	UserID          string
	AppID           string
	Timestamp       time.Time
	Priority        uint8
	// Transient is delivery mode 1, so that the zero value is the safe one.
	Transient bool
}

// Strings lists the text properties, in an order that the spool's format
// depends on.
func (p *Properties) Strings() [9]*string {
	return [...]*string{
		&p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.ReplyTo, &p.Expiration,
		&p.MessageID, &p.Type, &p.UserID, &p.AppID,
	}
}

// Trace is a W3C trace context, as its two headers spell it.
type Trace struct {
	Parent string
	State  string
}

// HeaderSize is the number of bytes that the headers and properties take in
// an AMQP header frame, before the gateway adds its own.
func (m *Message) HeaderSize() int {
	const priorityModeAndTimestamp = 1 + 1 + 8
	size := priorityModeAndTimestamp + m.Headers.wireSize()
	for _, s := range m.Properties.Strings() {
		if *s != "" {
			size += 1 + len(*s)
		}
	}
	return size
}
