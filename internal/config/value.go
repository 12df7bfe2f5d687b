package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"spoolgate/internal/human"
)

// value parses a setting's text, from whichever source, into its field.
type value[T any] struct {
	field    *T
	typeName string
	parse    func(string) (T, error)
	text     string
}

func (v *value[T]) Set(text string) (err error) {
	v.text = text
	*v.field, err = v.parse(text)
	return err
}

func (v *value[T]) String() string { return v.text }
func (v *value[T]) Type() string   { return v.typeName }

func newValue[T any](field *T, typeName string, parse func(string) (T, error)) pflag.Value {
	return &value[T]{field: field, typeName: typeName, parse: parse}
}

func text(field *string) pflag.Value {
	return newValue(field, "string", func(s string) (string, error) { return s, nil })
}

func list(field *[]string) pflag.Value {
	return newValue(field, "list", func(s string) (items []string, _ error) {
		for item := range strings.SplitSeq(s, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	})
}

func boolean(field *bool) pflag.Value {
	return newValue(field, "bool", func(s string) (bool, error) {
		b, err := strconv.ParseBool(s)
		if err != nil {
			return false, errors.New("must be true or false")
		}
		return b, nil
	})
}

func count(field *int, least int) pflag.Value {
	return newValue(field, "count", func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least {
			return 0, fmt.Errorf("must be a whole number, at least %d", least)
		}
		return n, nil
	})
}

func duration(field *time.Duration, least time.Duration) pflag.Value {
	return newValue(field, "duration", func(s string) (time.Duration, error) {
		d, err := human.ParseDuration(s)
		if err == nil && d < least {
			err = fmt.Errorf("must be at least %v", least)
		}
		return d, err
	})
}

func size(field *int64, least uint64) pflag.Value {
	return newValue(field, "size", func(s string) (int64, error) { return parseSize(s, least) })
}

func parseSize(s string, least uint64) (int64, error) {
	// The library would drop a decimal comma, and read "1,5GiB" as 15.
	n, err := humanize.ParseBytes(s)
	if err != nil || n < least || n > math.MaxInt64/4 || strings.Contains(s, ",") {
		return 0, fmt.Errorf(`must be a size such as "512MiB" or "8GiB", at least %s`, humanize.IBytes(least))
	}
	return int64(n), nil
}

func level(field *slog.Level) pflag.Value {
	return newValue(field, "level", func(s string) (l slog.Level, _ error) {
		if l.UnmarshalText([]byte(s)) != nil {
			return l, errors.New("must be debug, info, warn or error")
		}
		return l, nil
	})
}
