package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spoolgate/internal/wire"
)

// maxFieldErrors bounds the answer to a batch in which every item is wrong.
const maxFieldErrors = 100

// complaints gathers what is wrong with a request, so that one answer has it all.
type complaints struct {
	errors   []wire.FieldError
	tooLarge bool
}

func (cs *complaints) add(e wire.FieldError) {
	if !cs.full() {
		cs.errors = append(cs.errors, e)
	}
}

// has keeps a field that could not be read from failing validation as well.
func (cs *complaints) has(pointer string) bool {
	return slices.ContainsFunc(cs.errors, func(e wire.FieldError) bool { return e.Pointer == pointer })
}

func (cs *complaints) full() bool { return len(cs.errors) >= maxFieldErrors }

func (cs *complaints) addParameter(name string, err error) {
	cs.add(wire.FieldError{Pointer: pointerTo(name), Parameter: shorten(name), Detail: err.Error()})
}

// problem returns nil if there are no complaints.
func (cs *complaints) problem() error {
	if len(cs.errors) == 0 {
		return nil
	}
	code := codeInvalid
	if cs.tooLarge {
		code = codeTooLarge
	}
	return cs.as(code)
}

func (cs *complaints) as(code problemCode) *problem {
	first := cs.errors[0]
	p := newProblem(code, "%s: %s", cmp.Or(first.Parameter, first.Pointer, "the request body"), first.Detail)
	if more := len(cs.errors) - 1; more > 0 {
		p.Detail += fmt.Sprintf(" (and %d more)", more)
	}
	p.Errors = cs.errors
	return p
}

func fieldProblem(pointer string, err error) error {
	cs := complaints{errors: []wire.FieldError{{Pointer: pointer, Detail: err.Error()}}}
	return cs.problem()
}

func parameterProblem(name string, err error) error {
	var cs complaints
	cs.addParameter(name, err)
	return cs.problem()
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointerTo returns one step of a JSON pointer.
func pointerTo(name string) string { return "/" + pointerEscapes.Replace(shorten(name)) }

// shorten keeps an answer from repeating megabytes of a request.
func shorten(text string) string {
	const longest = 300
	if len(text) > longest {
		return text[:longest] + "…"
	}
	return text
}
