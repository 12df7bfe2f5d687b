package subscription

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"spoolgate/broker"
	"spoolgate/internal/message"
)

// The headers in which a message keeps its history while the broker holds it.
const (
	notePrefix = "x-gateway-"

	queueNote      = notePrefix + "queue" // whose history it is
	exchangeNote   = notePrefix + "exchange"
	routingKeyNote = notePrefix + "routing-key"
	attemptsNote   = notePrefix + "attempts"
	errorNote      = notePrefix + "error"
	failedAtNote   = notePrefix + "failed-at"
)

var historyNotes = []string{queueNote, exchangeNote, routingKeyNote, attemptsNote, errorNote, failedAtNote}

// Parcel is a message as its publisher sent it, and what has happened to it.
type Parcel struct {
	message.Message
	// ID is empty for a dead letter that had no room for one.
	ID       string
	Attempts int // that failed
	Error    string
	FailedAt time.Time

	delivery *broker.Delivery
	// identified is set unless the ID was made up on arrival.
	identified bool
}

func textOf(value message.Value) string {
	switch v := value.(type) {
	case nil, message.Null:
		return ""
	case message.String:
		return string(v)
	default:
		return string(message.AppendJSON(nil, v))
	}
}

// unpack reads a delivery from a subscription's queue or its dead-letter queue.
func unpack(d *broker.Delivery, queue string) *Parcel {
	p := &Parcel{Message: d.Message, ID: textOf(d.Headers.Get(message.IDHeader)), delivery: d}
	p.identified = p.ID != ""
	// A history that came through an exchange was forwarded or forged.
	hasHistory := d.Exchange == "" && d.Headers.Get(queueNote) == message.String(queue)
	if hasHistory {
		attempts, _ := d.Headers.Get(attemptsNote).(message.Int)
		p.Attempts, p.Error = int(min(max(attempts, 0), math.MaxInt16)), textOf(d.Headers.Get(errorNote))
		p.Exchange, p.RoutingKey = textOf(d.Headers.Get(exchangeNote)), textOf(d.Headers.Get(routingKeyNote))
		p.FailedAt, _ = time.Parse(time.RFC3339, textOf(d.Headers.Get(failedAtNote))) // absent unless it failed
	}
	p.Headers = slices.DeleteFunc(slices.Clone(d.Headers), func(f message.Field) bool {
		return f.Name == message.IDHeader || slices.Contains(historyNotes, f.Name) || (hasHistory && broker.IsDeathHeader(f.Name))
	})
	return p
}

// identify gives a message from another publisher an ID, which its retries keep.
// Its message_id would not do, since distinct messages may share one.
func (p *Parcel) identify() {
	if !p.identified {
		p.ID = uuid.NewString()
	}
}

func (p *Parcel) fail(why string) {
	p.Attempts, p.Error, p.FailedAt = p.Attempts+1, why, time.Now()
}

// copyTo returns the parcel, with its history in queue, for the queue named to.
func (p *Parcel) copyTo(to, queue string) broker.Copy {
	c := broker.Copy{Of: p.delivery, Queue: to}
	note := func(name, text string) {
		var value message.Value = message.Null{}
		if text != "" {
			value = message.String(text)
		}
		c.Notes = append(c.Notes, message.Field{Name: name, Value: value})
	}
	note(queueNote, queue)
	note(exchangeNote, p.Exchange)
	note(routingKeyNote, p.RoutingKey)
	note(errorNote, p.Error)
	if p.FailedAt.IsZero() {
		note(failedAtNote, "")
	} else {
		note(failedAtNote, p.FailedAt.UTC().Format(time.RFC3339))
	}
	c.Notes = append(c.Notes, message.Field{Name: attemptsNote, Value: message.Int(p.Attempts)})
	if !p.identified {
		note(message.IDHeader, p.ID)
	}
	// A copy cannot keep these as properties.
	if p.Properties.Expiration != "" {
		note("x-original-expiration", p.Properties.Expiration)
	}
	if p.Properties.UserID != "" {
		note("x-original-user-id", p.Properties.UserID)
	}
	return c
}

// bareCopyTo is for a parcel whose headers have no room for its history.
func (p *Parcel) bareCopyTo(to string) broker.Copy { return broker.Copy{Of: p.delivery, Queue: to} }

// orderingKey is empty for a message that need not wait for any other.
func (p *Parcel) orderingKey(orderBy string) string {
	if orderBy == orderByRoutingKey {
		return "=" + p.RoutingKey // the empty one is a key too
	}
	if name, ok := strings.CutPrefix(orderBy, orderByHeader); ok {
		return textOf(p.Headers.Get(name))
	}
	return ""
}
