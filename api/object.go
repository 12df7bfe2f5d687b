package api

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"spoolgate/internal/wire"
)

// objectDecoder reads a request's JSON objects, and gathers what is wrong.
type objectDecoder struct {
	*jsonReader
	complaints
	// index is the position in a batch, or negative outside one.
	index int
}

func newObjectDecoder(data []byte) objectDecoder {
	return objectDecoder{jsonReader: newJSONReader(data), index: -1}
}

func (d *objectDecoder) complain(pointer string, err error) {
	if d.err != nil {
		return // what follows a syntax error is not worth reporting
	}
	if d.index >= 0 {
		pointer = "/" + strconv.Itoa(d.index) + pointer
	}
	if !d.has(pointer) {
		d.add(wire.FieldError{Pointer: pointer, Detail: err.Error()})
	}
}

// finish returns the problem with the whole request, if it has one.
func (d *objectDecoder) finish(ifTrailing string) error {
	if d.err != nil {
		pointer, err := d.syntaxError()
		d.err, d.errors, d.tooLarge = nil, nil, false
		d.complain(pointer, err)
	} else if len(d.errors) == 0 && !d.atEnd() {
		d.complain("", errors.New(ifTrailing))
	}
	return d.problem()
}

// object has read consume the value of each member of the next object.
func (d *objectDecoder) object(pointer string, read func(name []byte) error) {
	entered, err := d.openObject()
	if err != nil {
		d.complain(pointer, err)
	}
	seen := make([][]byte, 0, 16)
	for entered && !d.full() && d.more() {
		_, name := d.content()
		err := read(name)
		if slices.ContainsFunc(seen, func(other []byte) bool { return bytes.Equal(name, other) }) {
			err = errRepeated
		} else if len(seen) < cap(seen) { // more than any of our objects has
			seen = append(seen, name)
		}
		if err != nil {
			d.complain(pointer+pointerTo(string(name)), err)
		}
	}
}

// setField reads the next value into the named field, which is unknown if it
// is not among fs. Null leaves it absent.
func setField[T any](d *objectDecoder, target *T, fs fields[T], name []byte, others ...string) error {
	value, present := d.scalar()
	switch set := fs[string(name)]; {
	case set == nil:
		return errUnknown(string(name), fs.names(), named(slices.Clone(others)...))
	case present:
		return set(target, value)
	default:
		return nil
	}
}

// maxCommandBytes limits the requests that carry no messages.
const maxCommandBytes = 2 << 20

// readCommand reads a body that is one object, or is empty.
func (s *Server) readCommand(r request, member func(d *objectDecoder, name []byte) error) error {
	body := requestBody{memory: s.memory}
	defer body.release()
	if err := body.readText(r, maxCommandBytes); err != nil {
		return err
	}
	return decodeCommand(body.data, member)
}

func decodeCommand(data []byte, member func(d *objectDecoder, name []byte) error) error {
	d := newObjectDecoder(data)
	defer d.release()
	if !d.atEnd() {
		d.object("", func(name []byte) error { return member(&d, name) })
	}
	return d.finish("has more after its object")
}
