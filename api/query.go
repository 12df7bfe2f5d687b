package api

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// readQuery has read take each parameter, in order. Unlike url.ParseQuery it
// names the parameter that is malformed, and keeps a raw semicolon.
func (cs *complaints) readQuery(query string, read func(name string, value scalar) error) {
	seen := make([]string, 0, 8)
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, err := url.QueryUnescape(rawValue)
		switch {
		case err != nil || nameErr != nil || !utf8.ValidString(name) || !utf8.ValidString(value):
			name, err = rawName, errors.New("must be percent-encoded UTF-8")
		case slices.Contains(seen, name):
			err = errRepeated
		default:
			err = read(name, scalar{text: value})
		}
		if err == nil {
			seen = append(seen, name)
		} else if cs.addParameter(name, err); cs.full() {
			return
		}
	}
}

func decodeQuery[T any](query string, target *T, fs fields[T]) error {
	var cs complaints
	cs.readQuery(query, func(name string, value scalar) error {
		if set := fs[name]; set != nil {
			return set(target, value)
		}
		return errUnknown(name, fs.names())
	})
	return cs.problem()
}

// readParameters refuses any parameter that is not among fs. A filter that is
// silently ignored would widen what a request does.
func readParameters[T any](r request, target *T, fs fields[T]) error {
	if r.Request.URL.RawQuery == "" {
		return nil
	}
	return decodeQuery(r.Request.URL.RawQuery, target, fs)
}

// readOnlyReplica allows just the parameter that has already found the replica.
func readOnlyReplica(r request) error {
	return readParameters(r, &struct{}{}, fields[struct{}]{"replica": ignored[struct{}]})
}

func readNoParameters(r request) error { return readParameters(r, &struct{}{}, nil) }

func ignored[T any](*T, scalar) error { return nil }

// waiting is how a publish wants to wait for its messages to settle.
type waiting struct {
	duration     time.Duration
	requireAcked bool
}

var waitingFields = fields[waiting]{
	"wait": sets(scalar.wait, func(w *waiting) *time.Duration { return &w.duration }),
	"require": func(w *waiting, v scalar) error {
		if w.requireAcked = v.text == "acked"; !w.requireAcked {
			return errors.New(`must be "acked"`)
		}
		return nil
	},
}

func (w waiting) check() error {
	if w.requireAcked && w.duration == 0 {
		return parameterProblem("require", errors.New("needs a wait, such as wait=5s"))
	}
	return nil
}

func readWaiting(query string) (waiting, error) {
	if query == "" {
		return waiting{}, nil
	}
	var w waiting
	if err := decodeQuery(query, &w, waitingFields); err != nil {
		return w, err
	}
	return w, w.check()
}
