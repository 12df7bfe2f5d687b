package api

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const maxWait = time.Minute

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

// waiting is how long a request wants to wait for its messages to settle.
type waiting struct {
	duration time.Duration
}

var waitingNames = []string{"wait"}

// read takes a parameter, which is unknown unless it is its own or among others.
func (w *waiting) read(name string, value scalar, others ...[]string) (err error) {
	switch name {
	case "wait":
		if w.duration, err = value.duration(); w.duration > maxWait {
			return fmt.Errorf("must be at most %.0fs", maxWait.Seconds())
		}
		return err
	case "require", "copy_headers":
		return errNotBuilt
	default:
		return errUnknown(name, append(others, waitingNames)...)
	}
}

// readWaiting reads a query that may have nothing else in it.
func readWaiting(query string) (w waiting, err error) {
	var cs complaints
	cs.readQuery(query, func(name string, value scalar) error { return w.read(name, value) })
	return w, cs.problem()
}
