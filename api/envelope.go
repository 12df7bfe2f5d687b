package api

import (
	"errors"
	"strconv"
	"time"

	"spoolgate/internal/message"
)

// envelope is a message as a caller states it, in whichever form.
type envelope struct {
	message.Destination
	Properties *properties

	optional    bool // not mandatory
	headers     message.Table
	body        []byte
	defaultType string // the content type that the body's form implies

	terms     message.Terms
	delay     *time.Duration
	deliverAt *time.Time
}

type properties struct {
	ContentType     *string `name:"content_type"     validate:"omitnil,shortstr"`
	ContentEncoding string  `name:"content_encoding" validate:"shortstr"`
	CorrelationID   string  `name:"correlation_id"   validate:"shortstr"`
	ReplyTo         string  `name:"reply_to"         validate:"shortstr,ne=amq.rabbitmq.reply-to"`
	MessageID       string  `name:"message_id"       validate:"shortstr"`
	Type            string  `name:"type"             validate:"shortstr"`
	UserID          string  `name:"user_id"          validate:"shortstr"`
	AppID           string  `name:"app_id"           validate:"shortstr"`
	DeliveryMode    *int64  `name:"delivery_mode"    validate:"omitnil,min=1,max=2"`
	Priority        *int64  `name:"priority"         validate:"omitnil,min=0,max=255"`
	Expiration      *int64  `name:"expiration"       validate:"omitnil,min=0,max=315360000000"`
	Timestamp       *int64  `name:"timestamp"        validate:"omitnil,min=0,max=999999999999999"`
}

var envelopeFields = fields[envelope]{
	"exchange":    sets(scalar.exchange, func(e *envelope) *string { return &e.Exchange }),
	"routing_key": sets(scalar.shortString, func(e *envelope) *string { return &e.RoutingKey }),
	"mandatory": func(e *envelope, v scalar) error {
		mandatory, err := v.bool()
		e.optional = !mandatory
		return err
	},
	"idempotency_key": sets(scalar.key, func(e *envelope) *string { return &e.terms.IdempotencyKey }),
	"ordering_key":    sets(scalar.key, func(e *envelope) *string { return &e.terms.OrderingKey }),
	"ordering_on_failure": func(e *envelope, v scalar) error {
		if e.terms.HoldOnFailure = v.text == "hold"; !e.terms.HoldOnFailure && v.text != "release" {
			return errors.New(`must be "release" or "hold"`)
		}
		return nil
	},
	"delay":      sets(optional(scalar.delay), func(e *envelope) **time.Duration { return &e.delay }),
	"deliver_at": sets(optional(scalar.time), func(e *envelope) **time.Time { return &e.deliverAt }),
	"ttl":        sets(scalar.ttl, func(e *envelope) *time.Duration { return &e.terms.TTL }),
}

var propertyFields = fields[properties]{
	"content_type":     sets(optional(scalar.string), func(p *properties) **string { return &p.ContentType }),
	"content_encoding": sets(scalar.string, func(p *properties) *string { return &p.ContentEncoding }),
	"correlation_id":   sets(scalar.string, func(p *properties) *string { return &p.CorrelationID }),
	"reply_to":         sets(scalar.string, func(p *properties) *string { return &p.ReplyTo }),
	"message_id":       sets(scalar.string, func(p *properties) *string { return &p.MessageID }),
	"type":             sets(scalar.string, func(p *properties) *string { return &p.Type }),
	"user_id":          sets(scalar.string, func(p *properties) *string { return &p.UserID }),
	"app_id":           sets(scalar.string, func(p *properties) *string { return &p.AppID }),
	"delivery_mode":    sets(optional(scalar.int), func(p *properties) **int64 { return &p.DeliveryMode }),
	"priority":         sets(optional(scalar.int), func(p *properties) **int64 { return &p.Priority }),
	"expiration":       sets(optional(scalar.intOrDigits), func(p *properties) **int64 { return &p.Expiration }),
	"timestamp":        sets(optional(scalar.unixTime), func(p *properties) **int64 { return &p.Timestamp }),
}

func (e *envelope) properties() *properties {
	if e.Properties == nil {
		e.Properties = &properties{}
	}
	return e.Properties
}

// message converts an envelope that has passed validation.
func (e *envelope) message() message.Message {
	m := message.Message{
		Destination: e.Destination,
		Mandatory:   !e.optional,
		Properties:  message.Properties{ContentType: e.defaultType},
		Headers:     e.headers,
		Body:        e.body,
	}
	p := e.Properties
	if p == nil {
		return m
	}
	m.Properties = message.Properties{
		ContentType: e.defaultType, ContentEncoding: p.ContentEncoding, CorrelationID: p.CorrelationID,
		ReplyTo: p.ReplyTo, MessageID: p.MessageID, Type: p.Type, UserID: p.UserID, AppID: p.AppID,
		Transient: p.DeliveryMode != nil && *p.DeliveryMode == 1,
	}
	if p.ContentType != nil {
		m.Properties.ContentType = *p.ContentType
	}
	if p.Priority != nil {
		m.Properties.Priority = uint8(*p.Priority)
	}
	if p.Expiration != nil {
		m.Properties.Expiration = strconv.FormatInt(*p.Expiration, 10)
	}
	if p.Timestamp != nil {
		m.Properties.Timestamp = time.Unix(*p.Timestamp, 0)
	}
	return m
}
