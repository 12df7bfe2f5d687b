package api

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

// envelopeDecoder reads the JSON forms, and emits each valid message for as
// long as all before it were valid too.
type envelopeDecoder struct {
	objectDecoder
	emit     emit
	envelope envelope
	message  message.Message
	terms    message.Terms
	// headerValues counts those of the current envelope.
	headerValues int
}

func decodeEnvelope(data []byte, emit emit) error {
	d := envelopeDecoder{objectDecoder: newObjectDecoder(data), emit: emit}
	defer d.release()
	if d.peek() == '[' {
		return fieldProblem("", errors.New("must be one object; send an array to /v1/messages/batch"))
	}
	d.next()
	return d.finish("has more after its envelope; send several to /v1/messages/batch")
}

func decodeArray(data []byte, emit emit) error {
	d := envelopeDecoder{objectDecoder: newObjectDecoder(data), emit: emit}
	defer d.release()
	if d.peek() != '[' {
		d.value()
		d.complain("", errors.New("must be an array of envelopes, or NDJSON with Content-Type: application/x-ndjson"))
		return d.finish("")
	}
	d.token()
	d.batch(d.more, false)
	return d.finish("has more after its array")
}

func decodeLines(data []byte, emit emit) error {
	d := envelopeDecoder{objectDecoder: newObjectDecoder(data), emit: emit}
	defer d.release()
	d.batch(func() bool { return !d.atEnd() }, true)
	return d.finish("")
}

// batch leaves index at the envelope with a syntax error, if it is in NDJSON.
func (d *envelopeDecoder) batch(more func() bool, lines bool) {
	count := 0
	for ; !d.full() && d.err == nil && more(); count++ {
		if d.index = count; count == wire.MaxBatchMessages {
			d.errors, d.tooLarge = nil, true
			d.complain("", fmt.Errorf("a batch may hold at most %d messages", wire.MaxBatchMessages))
			return
		}
		d.next()
	}
	if d.err == nil || !lines {
		d.index = -1
	}
	if count == 0 {
		d.complain("", errors.New("holds no messages"))
	}
}

// next reads one envelope.
func (d *envelopeDecoder) next() {
	if d.peek() != '{' {
		d.value()
		d.complain("", errors.New(`must be an object, such as {"routing_key":"demo","body":"hello"}`))
		return
	}
	e := &d.envelope
	*e, d.headerValues = envelope{}, 0
	var body, encodedBody member
	d.object("", func(name []byte) error {
		switch string(name) {
		case "body":
			body.kind, body.content = d.content()
		case "body_base64":
			encodedBody.kind, encodedBody.content = d.content()
		case "headers":
			return d.headers()
		case "properties":
			d.object("/properties", d.property)
		default:
			return d.field(name)
		}
		return nil
	})
	d.setBody(body, encodedBody)
	if d.message, d.terms = e.validated(d.complain); len(d.errors) == 0 && d.err == nil {
		d.emit(&d.message, &d.terms)
	}
}

func (d *envelopeDecoder) field(name []byte) error {
	err := setField(&d.objectDecoder, &d.envelope, envelopeFields, name, "body", "body_base64", "headers", "properties")
	if err != nil && propertyFields[string(name)] != nil {
		return errors.New(`is not known here; it belongs in "properties"`)
	}
	return err
}

func (d *envelopeDecoder) property(name []byte) error {
	err := setField(&d.objectDecoder, d.envelope.properties(), propertyFields, name)
	if err != nil && (string(name) == "headers" || envelopeFields[string(name)] != nil) {
		return errors.New(`is not known here; it belongs beside "properties"`)
	}
	return err
}

// member is a value that is judged once its whole object is read. It has no
// kind if it is absent.
type member struct {
	kind    jsontext.Kind
	content []byte
}

func (m member) given() bool { return m.kind != 0 && m.kind != 'n' }

func (d *envelopeDecoder) setBody(body, encoded member) {
	e, pointer := &d.envelope, "/body"
	switch {
	case encoded.given() && body.given():
		d.complain("/body_base64", errors.New("cannot be given together with body"))
	case encoded.given() && encoded.kind != '"':
		d.complain("/body_base64", errNotBase64)
	case encoded.given():
		pointer = "/body_base64"
		d.setBase64(pointer, encoded.content)
	case body.kind == 0:
		d.complain(pointer, errors.New("is required, unless body_base64 is given"))
	case body.kind == '"':
		e.body, e.defaultType = body.content, "text/plain"
	default:
		e.body, e.defaultType = body.content, "application/json"
	}
	d.checkBodySize(pointer)
}

func (d *envelopeDecoder) checkBodySize(pointer string) {
	if len(d.envelope.body) > maxBodyBytes {
		d.tooLarge = true
		d.complain(pointer, errBodySize)
	}
}

var errNotBase64 = errors.New("must be a string in standard base64")

// setBase64 takes line breaks, and does not insist on padding.
func (d *envelopeDecoder) setBase64(pointer string, text []byte) {
	var err error
	if d.envelope.body, err = base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n")); err != nil {
		d.complain(pointer, errNotBase64)
	}
}
