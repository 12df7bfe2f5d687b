package api

import (
	"bytes"
	"errors"
	"strconv"

	"spoolgate/internal/message"
)

// headerError is a fault in a header, which gains a step of its pointer at
// each level on the way out.
type headerError struct {
	pointer string
	err     error
}

func (e *headerError) under(name string) *headerError {
	// The limits are on all headers together.
	if !errors.Is(e.err, errHeaderValues) && !errors.Is(e.err, errHeaderSize) {
		e.pointer = pointerTo(name) + e.pointer
	}
	return e
}

func (d *envelopeDecoder) headers() error {
	depth := d.decoder.StackDepth()
	entered, err := d.openObject()
	if !entered {
		return err
	}
	var fault *headerError
	if d.envelope.headers, fault = d.headerTable(1); fault != nil {
		for d.err == nil && d.decoder.StackDepth() > depth {
			d.token()
		}
		d.complain("/headers"+fault.pointer, fault.err)
	}
	return nil
}

// headerTable reads the members of an object that has been entered.
func (d *envelopeDecoder) headerTable(depth int) (message.Table, *headerError) {
	table, names := message.Table{}, map[string]struct{}{}
	for d.more() {
		_, text := d.content()
		name := string(text)
		value, fault := d.headerValue(depth)
		switch names[name] = struct{}{}; {
		case fault != nil:
		case len(name) > maxShortString:
			fault = &headerError{err: errLongName}
		case len(names) == len(table):
			fault = &headerError{err: errRepeated}
		}
		if fault != nil {
			return nil, fault.under(name)
		}
		table = append(table, message.Field{Name: name, Value: value})
	}
	return table, nil
}

func (d *envelopeDecoder) headerArray(depth int) (message.Array, *headerError) {
	array := message.Array{}
	for d.more() {
		value, fault := d.headerValue(depth)
		if fault != nil {
			return nil, fault.under(strconv.Itoa(len(array)))
		}
		array = append(array, value)
	}
	return array, nil
}

// headerValue reads a value that lies within depth tables and arrays.
func (d *envelopeDecoder) headerValue(depth int) (message.Value, *headerError) {
	if d.headerValues++; d.headerValues > maxHeaderValues {
		return nil, &headerError{err: errHeaderValues}
	}
	if kind := d.peek(); kind == '{' || kind == '[' {
		if depth == maxHeaderDepth {
			return nil, &headerError{err: errHeaderDepth}
		}
		if d.token(); kind == '{' {
			return d.headerTable(depth + 1)
		}
		return d.headerArray(depth + 1)
	}

	switch kind, value := d.content(); kind {
	case '"':
		if len(value) > maxHeaderSize {
			return nil, &headerError{err: errHeaderSize}
		}
		return message.String(value), nil
	case '0':
		return headerNumber(value)
	case 't', 'f':
		return message.Bool(kind == 't'), nil
	default:
		return message.Null{}, nil
	}
}

func headerNumber(text []byte) (message.Value, *headerError) {
	if bytes.ContainsAny(text, ".eE") {
		n, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return nil, &headerError{err: errors.New("is outside the range of a double")}
		}
		return message.Float(n), nil
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return nil, &headerError{err: errors.New("is outside the range of a 64-bit integer; send it as a string")}
	}
	return message.Int(n), nil
}
