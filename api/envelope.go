package api

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
)

// envelope is a message as a caller states it, in whichever form.
type envelope struct {
	Exchange   string      `name:"exchange"    validate:"shortstr"`
	RoutingKey string      `name:"routing_key" validate:"shortstr,required_without=Exchange"`
	Properties *properties `name:"properties"`

	optional    bool // not mandatory
	headers     message.Table
	body        []byte
	defaultType string // the content type that the body's form implies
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
	Timestamp       *int64  `name:"timestamp"        validate:"omitnil,min=0,max=253402300799"`
}

// setter reads one field into a T.
type setter[T any] func(*T, scalar) error

// sets returns the setter that reads a value into the field that at finds.
func sets[T, V any](read func(scalar) (V, error), at func(*T) *V) setter[T] {
	return func(target *T, v scalar) (err error) {
		*at(target), err = read(v)
		return err
	}
}

// optional makes a reader for a field whose zero value differs from absence.
func optional[V any](read func(scalar) (V, error)) func(scalar) (*V, error) {
	return func(v scalar) (*V, error) {
		value, err := read(v)
		if err != nil {
			return nil, err
		}
		return &value, nil
	}
}

func notBuilt(*envelope, scalar) error { return errNotBuilt }

var errNotBuilt = errors.New("is not supported by this version of the gateway")

var envelopeFields = map[string]setter[envelope]{
	"exchange": func(e *envelope, v scalar) (err error) {
		if e.Exchange, err = v.string(); e.Exchange == "amq.default" {
			e.Exchange = "" // the broker knows it by no other name
		}
		return err
	},
	"routing_key": sets(scalar.string, func(e *envelope) *string { return &e.RoutingKey }),
	"mandatory": func(e *envelope, v scalar) error {
		mandatory, err := v.bool()
		e.optional = !mandatory
		return err
	},
	"idempotency_key": notBuilt, "ordering_key": notBuilt, "ordering_on_failure": notBuilt,
	"delay": notBuilt, "deliver_at": notBuilt, "ttl": notBuilt,
}

var propertyFields = map[string]setter[properties]{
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

var (
	envelopeNames = slices.Sorted(maps.Keys(envelopeFields))
	propertyNames = slices.Sorted(maps.Keys(propertyFields))
)

var errRepeated = errors.New("is given twice")

func errUnknown(name string, known ...[]string) error {
	return fmt.Errorf("is not known; did you mean %q?", human.Nearest(name, slices.Concat(known...)))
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
		Destination: message.Destination{Exchange: e.Exchange, RoutingKey: e.RoutingKey},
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
