package api

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"spoolgate/internal/human"
)

// setter reads one field into a T.
type setter[T any] func(*T, scalar) error

// fields are a T's scalar fields, by the name that they have both in JSON and
// in a query.
type fields[T any] map[string]setter[T]

func (fs fields[T]) names() iter.Seq[string] { return maps.Keys(fs) }

// with returns the fields of both.
func (fs fields[T]) with(more fields[T]) fields[T] {
	all := maps.Clone(fs)
	maps.Copy(all, more)
	return all
}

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

var errRepeated = errors.New("is given twice")

func errUnknown(name string, known ...iter.Seq[string]) error {
	var names []string
	for _, some := range known {
		names = slices.AppendSeq(names, some)
	}
	if len(names) == 0 {
		return errors.New("is not known")
	}
	slices.Sort(names)
	if nearest, ok := human.Nearest(name, names); ok {
		return fmt.Errorf("is not known; did you mean %q?", nearest)
	}
	return fmt.Errorf("is not known; the names here are %s", strings.Join(names, ", "))
}

func named(names ...string) iter.Seq[string] { return slices.Values(names) }
