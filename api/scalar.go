package api

import (
	"errors"
	"math"
	"strconv"
	"time"

	"spoolgate/internal/human"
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

func (v scalar) string() (string, error) {
	if !v.is(kindString) {
		return "", errors.New("must be a string")
	}
	return v.text, nil
}

func (v scalar) bool() (bool, error) {
	b, err := strconv.ParseBool(v.text)
	if err != nil || !v.is(kindBool) {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

var errNotWhole = errors.New("must be a whole number")

func (v scalar) int() (int64, error) {
	if !v.is(kindNumber) {
		return 0, errNotWhole
	}
	return v.intOrDigits()
}

// intOrDigits also takes a number in quotes. Some languages write 5 as 5.0.
func (v scalar) intOrDigits() (int64, error) {
	n, err := strconv.ParseFloat(v.text, 64)
	if err != nil || n != math.Trunc(n) || math.IsInf(n, 0) {
		return 0, errNotWhole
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

func (v scalar) duration() (time.Duration, error) { return human.ParseDuration(v.text) }
