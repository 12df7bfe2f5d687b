// Package human reads what people type, in requests and in settings alike, and
// words counts for them.
package human

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
)

var errDuration = errors.New(`must be a duration such as "250ms", "30s", "2h" or "7d", or a number of seconds, and not negative`)

// ParseDuration reads a Go duration, a number of days such as "7d", or a number
// of seconds. It refuses negative ones.
func ParseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	unit := time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days, 24*time.Hour
	}
	count, err := strconv.ParseFloat(text, 64)
	nanos := math.Round(count * float64(unit))
	if inRange := nanos >= 0 && nanos < math.MaxInt64; err != nil || !inRange {
		return 0, errDuration
	}
	return time.Duration(nanos), nil
}

// Nearest returns the known name that a mistyped one most resembles. It reports
// false if even that is more unlike it than like, and would mislead.
func Nearest(typed string, known []string) (string, bool) {
	const longestName = 64 // bounds the work that a long input can cause
	typed = strings.ToLower(typed[:min(len(typed), longestName)])
	nearest, least := "", math.MaxInt
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(typed, name); distance < least {
			nearest, least = name, distance
		}
	}
	return nearest, least <= max(len(typed), len(nearest))/2
}

// IsSlip reports whether typed is a keystroke or two away from name.
func IsSlip(typed, name string) bool {
	return typed != name && levenshtein.ComputeDistance(typed, name) <= 2
}

// SameTrouble reports whether a reader would take two errors for one. It
// overlooks their digits, since the local port differs at each attempt.
func SameTrouble(a, b string) bool {
	noDigits := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	return strings.Map(noDigits, a) == strings.Map(noDigits, b)
}
