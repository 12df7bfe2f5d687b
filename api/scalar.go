package api

import (
	"errors"
	"math"
	"strconv"
	"time"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

// scalar is a field's value from JSON or from a query string, so that both
// forms share one reader for each field.
type scalar struct {
	kind scalarKind
	text string
}

type scalarKind int

const (
	kindUntyped scalarKind = iota // a query parameter, which may be read as any kind
	kindString
	kindNumber
	kindBool
	kindOther // an array or an object
)

func (v scalar) is(kind scalarKind) bool { return v.kind == kind || v.kind == kindUntyped }

// mustBe points out the quotes that PHP puts around whatever came from a form
// or a database.
func (v scalar) mustBe(unquoted string) error {
	if v.kind == kindString {
		return errors.New("must be " + unquoted + ", without quotes")
	}
	return errors.New("must be " + unquoted)
}

func (v scalar) string() (string, error) {
	if !v.is(kindString) {
		return "", errors.New("must be a string, in quotes")
	}
	return v.text, nil
}

func (v scalar) bool() (bool, error) {
	b, err := strconv.ParseBool(v.text)
	if err != nil || !v.is(kindBool) {
		return false, v.mustBe("true or false")
	}
	return b, nil
}

func (v scalar) int() (int64, error) {
	if !v.is(kindNumber) {
		return 0, v.mustBe("a whole number")
	}
	return v.intOrDigits()
}

// intOrDigits also takes a number in quotes. Some languages write 5 as 5.0.
func (v scalar) intOrDigits() (int64, error) {
	n, err := strconv.ParseFloat(v.text, 64)
	if err != nil || n != math.Trunc(n) || math.IsInf(n, 0) {
		return 0, errors.New("must be a whole number")
	}
	const beyondAnyLimit = 1 << 53
	return int64(max(min(n, beyondAnyLimit), -beyondAnyLimit)), nil
}

// unixTime reads Unix seconds or RFC 3339.
func (v scalar) unixTime() (int64, error) {
	if t, err := time.Parse(time.RFC3339, v.text); err == nil {
		return t.Unix(), nil
	}
	if seconds, err := v.intOrDigits(); err == nil {
		return seconds, nil
	}
	return 0, errors.New("must be whole Unix seconds or an RFC 3339 time such as 2030-01-02T15:04:05Z")
}

func (v scalar) time() (time.Time, error) {
	t, err := time.Parse(time.RFC3339, v.text)
	switch {
	case err == nil:
		return t, nil
	case v.kind == kindUntyped:
		return t, errors.New("must be an RFC 3339 time such as 2030-01-02T15:04:05Z; in a query, write + as %2B")
	default:
		return t, errors.New("must be an RFC 3339 time such as 2030-01-02T15:04:05Z or 2030-01-02T16:04:05+01:00")
	}
}

func (v scalar) duration() (time.Duration, error) { return human.ParseDuration(v.text) }

func (v scalar) durationUpTo(limit time.Duration, words string) (time.Duration, error) {
	d, err := v.duration()
	if d > limit {
		return 0, errors.New("must be at most " + words)
	}
	return d, err
}

const (
	maxDelay = 365 * 24 * time.Hour
	maxTTL   = 10 * maxDelay // RabbitMQ's own limit on an expiration
)

func (v scalar) wait() (time.Duration, error)  { return v.durationUpTo(wire.MaxWait, "60s") }
func (v scalar) delay() (time.Duration, error) { return v.durationUpTo(maxDelay, "365d") }

func (v scalar) ttl() (time.Duration, error) {
	d, err := v.durationUpTo(maxTTL, "3650d")
	if err == nil && d < time.Millisecond {
		err = errors.New("must be at least 1ms")
	}
	return d, err
}

func (v scalar) positive() (int64, error) {
	n, err := v.int()
	if err == nil && n < 1 {
		err = errors.New("must be at least 1")
	}
	return n, err
}

func (v scalar) shortString() (string, error) {
	text, err := v.string()
	if err == nil && !isShortString(text) {
		err = errShortString
	}
	return text, err
}

// key refuses the empty string, which is most often a variable that was not set.
func (v scalar) key() (string, error) {
	text, err := v.shortString()
	if err == nil && text == "" {
		err = errors.New("must not be empty; leave it out, or set it to null")
	}
	return text, err
}

func (v scalar) exchange() (string, error) {
	name, err := v.shortString()
	return message.CanonicalExchange(name), err
}
