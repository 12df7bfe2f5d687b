package api

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"spoolgate/internal/message"
)

// decodeManagement passes over unknown names, as RabbitMQ does.
func decodeManagement(data []byte, exchange string, emit emit) error {
	d := envelopeDecoder{objectDecoder: newObjectDecoder(data)}
	defer d.release()
	e := &d.envelope
	e.Exchange = exchange
	given := map[string][]byte{}
	d.object("", func(name []byte) error {
		switch string(name) {
		case "properties":
			given["properties"] = []byte{}
			d.object("/properties", d.managementProperty)
		case "routing_key", "payload", "payload_encoding":
			kind, value := d.content()
			if given[string(name)] = value; kind != '"' {
				return errors.New("must be a string")
			}
		default:
			d.value()
		}
		return nil
	})
	for _, name := range [...]string{"routing_key", "properties", "payload", "payload_encoding"} {
		if _, ok := given[name]; !ok {
			d.complain("/"+name, errors.New("is missing"))
		}
	}
	e.RoutingKey, e.body = string(given["routing_key"]), given["payload"]
	switch string(given["payload_encoding"]) {
	case "string":
	case "base64":
		d.setBase64("/payload", bytes.ReplaceAll(e.body, []byte(" "), nil))
	default:
		d.complain("/payload_encoding", errors.New(`must be "string" or "base64"`))
	}
	d.checkBodySize("/payload")
	if len(d.errors) == 0 && d.err == nil && exchange == "" && (e.RoutingKey == "" || !isShortString(e.RoutingKey)) {
		return errNoSuchQueue
	} else if !isShortString(e.RoutingKey) {
		d.complain("/routing_key", errShortString)
	}

	m, terms := e.validated(d.complain)
	if err := d.finish("has more after its object"); err != nil {
		return err
	}
	// A little short of the wait, so that a nack is either reported or retried.
	terms.NoRetryFor = managementWait - 250*time.Millisecond
	emit(&m, &terms)
	return nil
}

// managementProperty is as strict about types as RabbitMQ is.
func (d *envelopeDecoder) managementProperty(name []byte) error {
	if string(name) == "headers" {
		if err := d.headers(); err != nil {
			return err
		}
		if hasNull(d.envelope.headers) {
			return errors.New("must not hold null")
		}
		return nil
	}
	value, present := d.scalar()
	set := propertyFields[string(name)]
	if set == nil || (string(name) == "delivery_mode" && value == scalar{kindNumber, "0"}) { // a field left unset
		return nil
	}
	kind, kindName := kindString, "string"
	if n := string(name); n == "delivery_mode" || n == "priority" || n == "timestamp" {
		kind, kindName = kindNumber, "number"
	}
	if !present || value.kind != kind {
		return fmt.Errorf("must be a %s", kindName)
	}
	return set(d.envelope.properties(), value)
}

func hasNull(value message.Value) bool {
	switch v := value.(type) {
	case message.Table:
		return slices.ContainsFunc(v, func(f message.Field) bool { return hasNull(f.Value) })
	case message.Array:
		return slices.ContainsFunc(v, hasNull)
	default:
		return value == message.Null{}
	}
}
