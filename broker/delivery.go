package broker

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

// Delivery is a message that a queue has handed over, and keeps until it is
// acknowledged.
type Delivery struct {
	// Message has the nearest types to those of the headers. A Copy keeps the
	// exact ones.
	message.Message
	Redelivered bool
	// Requeues is how often a quorum queue has had the message back.
	Requeues int

	tag     uint64
	headers amqp.Table
}

// requeuesHeader is written by a quorum queue at each redelivery.
const requeuesHeader = "x-delivery-count"

func newDelivery(d *amqp.Delivery) *Delivery {
	requeues, _ := d.Headers[requeuesHeader].(int64)
	if !d.Redelivered {
		requeues = 0 // the publisher wrote it
	}
	delete(d.Headers, requeuesHeader)
	return &Delivery{
		Redelivered: d.Redelivered, Requeues: int(requeues), tag: d.DeliveryTag, headers: d.Headers,
		Message: message.Message{
			Destination: message.Destination{Exchange: d.Exchange, RoutingKey: d.RoutingKey},
			Headers:     tableOf(d.Headers),
			Body:        d.Body,
			Properties: message.Properties{
				ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, CorrelationID: d.CorrelationId,
				ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageID: d.MessageId, Type: d.Type, UserID: d.UserId,
				AppID: d.AppId, Timestamp: d.Timestamp, Priority: d.Priority, Transient: d.DeliveryMode != amqp.Persistent,
			},
		},
	}
}

// IsDeathHeader reports whether RabbitMQ adds this header when it dead-letters
// a message.
func IsDeathHeader(name string) bool {
	return name == "x-death" || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}

func tableOf(fields amqp.Table) message.Table {
	table := make(message.Table, 0, len(fields))
	for name, field := range fields {
		table = append(table, message.Field{Name: name, Value: valueOf(field)})
	}
	slices.SortFunc(table, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	return table
}

// valueOf takes any of the types that the library's tables hold.
func valueOf(field any) message.Value {
	switch v := field.(type) {
	case string:
		return message.String(v)
	case []byte:
		if utf8.Valid(v) {
			return message.String(v)
		}
		return message.String(base64.StdEncoding.EncodeToString(v))
	case bool:
		return message.Bool(v)
	case int8:
		return message.Int(v)
	case uint8:
		return message.Int(v)
	case int16:
		return message.Int(v)
	case uint16:
		return message.Int(v)
	case int32:
		return message.Int(v)
	case uint32:
		return message.Int(v)
	case int64:
		return message.Int(v)
	case time.Time:
		return message.Int(v.Unix())
	case float32:
		return valueOf(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return message.String(fmt.Sprint(v))
		}
		return message.Float(v)
	case amqp.Decimal:
		return message.Float(float64(v.Value) / math.Pow10(int(v.Scale)))
	case amqp.Table:
		return tableOf(v)
	case []any:
		array := make(message.Array, len(v))
		for i, item := range v {
			array[i] = valueOf(item)
		}
		return array
	default:
		return message.Null{}
	}
}
