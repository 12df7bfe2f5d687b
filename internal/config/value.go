package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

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

// setFrom reads a list or a mapping, if the setting is one.
func (v *value[T]) setFrom(node *yaml.Node) error {
	var decoded T
	if node.Decode(&decoded) != nil { // its error would quote the value, which may be a secret
		return fmt.Errorf("must be a %s", v.typeName)
	}
	*v.field = decoded
	return nil
}

func (v *value[T]) equal(other settable) bool {
	return reflect.DeepEqual(v.field, other.(*value[T]).field)
}

// settable is a value of any type.
type settable interface {
	pflag.Value
	setFrom(*yaml.Node) error
	equal(other settable) bool
}

func newValue[T any](field *T, typeName string, parse func(string) (T, error)) settable {
	return &value[T]{field: field, typeName: typeName, parse: parse}
}

func text(field *string) settable {
	return newValue(field, "string", func(s string) (string, error) { return s, nil })
}

// address takes the empty string for none.
func address(field *string) settable {
	return newValue(field, "host:port", func(s string) (string, error) {
		_, port, _ := net.SplitHostPort(s) // a failure leaves no port
		if _, err := strconv.ParseUint(port, 10, 16); err != nil && s != "" {
			return "", errors.New("must be HOST:PORT, such as 127.0.0.1:8080")
		}
		return s, nil
	})
}

func list(field *[]string) settable {
	return newValue(field, "list", func(s string) ([]string, error) { return splitList(s), nil })
}

func splitList(s string) (items []string) {
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func pairs(field *map[string]string) settable {
	return newValue(field, "mapping", func(s string) (map[string]string, error) {
		pairs := map[string]string{}
		for _, item := range splitList(s) {
			name, value, ok := strings.Cut(item, "=")
			if !ok {
				return nil, errors.New("must be name=value pairs with commas between")
			}
			pairs[name] = value
		}
		return pairs, nil
	})
}

func boolean(field *bool) settable {
	return newValue(field, "bool", func(s string) (bool, error) {
		b, err := strconv.ParseBool(s)
		if err != nil {
			return false, errors.New("must be true or false")
		}
		return b, nil
	})
}

func count(field *int, least int) settable {
	return newValue(field, "count", func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least {
			return 0, fmt.Errorf("must be a whole number, at least %d", least)
		}
		return n, nil
	})
}

func duration(field *time.Duration, least time.Duration) settable {
	return newValue(field, "duration", func(s string) (time.Duration, error) {
		d, err := human.ParseDuration(s)
		if err == nil && d < least {
			err = fmt.Errorf("must be at least %v", least)
		}
		return d, err
	})
}

func size(field *int64, least uint64) settable {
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

func level(field *slog.Level) settable {
	return newValue(field, "level", func(s string) (l slog.Level, _ error) {
		if l.UnmarshalText([]byte(s)) != nil {
			return l, errors.New("must be debug, info, warn or error")
		}
		return l, nil
	})
}
