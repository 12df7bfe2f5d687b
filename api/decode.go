package api

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"spoolgate/internal/message"
)

const maxBatchMessages = 10_000

// envelopeDecoder reads the JSON forms, and gives emit each valid message for
// as long as all before it were valid too.
type envelopeDecoder struct {
	*jsonReader
	complaints
	emit func(*message.Message)
	// index is the position in a batch, or negative outside one.
	index    int
	envelope envelope
	message  message.Message
	// headerValues counts those of the current envelope.
	headerValues int
}

func (d *envelopeDecoder) complain(pointer string, err error) {
	if d.err != nil {
		return // what follows a syntax error is not worth reporting
	}
	if d.index >= 0 {
		pointer = "/" + strconv.Itoa(d.index) + pointer
	}
	// A field that could not be read would fail validation as well.
	if !slices.ContainsFunc(d.errors, func(e fieldError) bool { return e.Pointer == pointer }) {
		d.add(fieldError{Pointer: pointer, Detail: err.Error()})
	}
}

func decodeEnvelope(data []byte, emit func(*message.Message)) error {
	d := envelopeDecoder{jsonReader: newJSONReader(data), emit: emit, index: -1}
	defer d.release()
	if d.peek() == '[' {
		d.complain("", errors.New("must be one object; send an array to /v1/messages/batch"))
		return d.problem()
	}
	d.next()
	return d.finish("has more after its envelope; send several to /v1/messages/batch")
}

func decodeArray(data []byte, emit func(*message.Message)) error {
	d := envelopeDecoder{jsonReader: newJSONReader(data), emit: emit, index: -1}
	defer d.release()
	if d.peek() != '[' {
		d.value()
		d.complain("", errors.New("must be an array of envelopes, or NDJSON with Content-Type: application/x-ndjson"))
		return d.finish("")
	}
	d.token()
	d.batch(d.more)
	return d.finish("has more after its array")
}

func decodeLines(data []byte, emit func(*message.Message)) error {
	d := envelopeDecoder{jsonReader: newJSONReader(data), emit: emit}
	defer d.release()
	d.batch(func() bool { return !d.atEnd() })
	return d.finish("")
}

// batch leaves index at the envelope with a syntax error, if it is in NDJSON.
func (d *envelopeDecoder) batch(more func() bool) {
	lines := d.index == 0
	count := 0
	for ; !d.full() && d.err == nil && more(); count++ {
		if d.index = count; count == maxBatchMessages {
			d.errors, d.tooLarge = nil, true
			d.complain("", fmt.Errorf("a batch may hold at most %d messages", maxBatchMessages))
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

func (d *envelopeDecoder) finish(ifTrailing string) error {
	if d.err != nil {
		pointer, err := d.syntaxError()
		d.err, d.errors, d.tooLarge = nil, nil, false
		d.complain(pointer, err)
	} else if len(d.errors) == 0 && !d.atEnd() {
		d.complain("", errors.New(ifTrailing))
	}
	return d.problem()
}

var structuredNames = []string{"body", "body_base64", "headers", "properties"}

// next reads one envelope.
func (d *envelopeDecoder) next() {
	if d.peek() != '{' {
		d.value()
		d.complain("", errors.New("must be an object, such as {\"routing_key\":\"demo\",\"body\":\"hello\"}"))
		return
	}
	d.token()
	e := &d.envelope
	*e, d.headerValues = envelope{}, 0
	var body, encodedBody []byte
	d.members("", func(name []byte) error {
		switch string(name) {
		case "body":
			body = d.value()
		case "body_base64":
			encodedBody = d.value()
		case "headers":
			return d.headers()
		case "properties":
			return d.properties()
		default:
			return setField(d.jsonReader, e, envelopeFields, name, envelopeNames, structuredNames)
		}
		return nil
	})
	d.setBody(body, encodedBody)
	if d.message = e.validated(d.complain); len(d.errors) == 0 && d.err == nil {
		d.emit(&d.message)
	}
}

// members has read consume the value of each member of one of our own objects.
func (d *envelopeDecoder) members(pointer string, read func(name []byte) error) {
	seen := make([][]byte, 0, 16)
	for !d.full() && d.more() {
		name := unquote(d.value())
		err := read(name)
		if err == nil {
			if slices.ContainsFunc(seen, func(other []byte) bool { return bytes.Equal(name, other) }) {
				err = errRepeated
			} else {
				seen = append(seen, name)
			}
		}
		if err != nil {
			d.complain(pointer+pointerTo(string(name)), err)
		}
	}
}

func setField[T any](r *jsonReader, target *T, fields map[string]setter[T], name []byte, known ...[]string) error {
	value, present := r.scalar()
	switch set := fields[string(name)]; {
	case set == nil && propertyFields[string(name)] != nil:
		return errors.New(`is not known here; it belongs in "properties"`)
	case set == nil:
		return errUnknown(string(name), known...)
	case present:
		return set(target, value)
	default:
		return nil
	}
}

func (d *envelopeDecoder) properties() error {
	entered, err := d.openObject()
	if entered {
		p := d.envelope.properties()
		d.members("/properties", func(name []byte) error {
			if string(name) == "headers" {
				d.value()
				return errors.New(`is not known here; it belongs beside "properties"`)
			}
			return setField(d.jsonReader, p, propertyFields, name, propertyNames)
		})
	}
	return err
}

// setBody takes the JSON values of body and body_base64, or nil for those absent.
func (d *envelopeDecoder) setBody(body, encoded []byte) {
	e, pointer := &d.envelope, "/body"
	hasEncoded := encoded != nil && encoded[0] != 'n'
	switch {
	case hasEncoded && body != nil && body[0] != 'n':
		d.complain("/body_base64", errors.New("cannot be given together with body"))
	case hasEncoded:
		pointer = "/body_base64"
		var err error
		if encoded[0] == '"' {
			e.body, err = decodeBase64(unquote(encoded))
		}
		if encoded[0] != '"' || err != nil {
			d.complain(pointer, errors.New("must be a string in standard base64"))
		}
	case body == nil:
		d.complain(pointer, errors.New("is required, unless body_base64 is given"))
	case body[0] == '"':
		e.body, e.defaultType = unquote(body), "text/plain"
	default:
		e.body, e.defaultType = body, "application/json"
	}
	if len(e.body) > maxBodyBytes {
		d.tooLarge = true
		d.complain(pointer, errBodySize)
	}
}

// decodeBase64 takes line breaks, and does not insist on padding.
func decodeBase64(text []byte) ([]byte, error) {
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
}
