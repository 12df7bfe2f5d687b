package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"spoolgate/internal/human"
)

// section reads a part of the file that is a structure of its own.
type section func(key string, node *yaml.Node) error

func sectionOf[T any](target *T) section {
	return func(key string, node *yaml.Node) error {
		// Decoding comes first because it refuses an alias that contains itself.
		if err := node.Decode(target); err != nil {
			return fmt.Errorf("%s: %w", key, explainType(err))
		}
		return checkKeys(key, node, reflect.TypeFor[T]())
	}
}

var typeMismatch = regexp.MustCompile(`(?s)^(line \d+): cannot unmarshal .* into (\[\]|\w+)`)

// explainType restates the library's complaint without Go's types, and without
// the value, which may be a secret.
func explainType(err error) error {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err
	}
	found := typeMismatch.FindStringSubmatch(mismatch.Errors[0])
	if found == nil {
		return errors.New(mismatch.Errors[0])
	}
	wanted := map[string]string{
		"[]": "a list", "string": "one piece of text", "bool": "true or false, without quotes",
		"int": "a whole number, without quotes", "float64": "a number, without quotes",
	}
	return fmt.Errorf("%s: the value must be %s", found[1], cmp.Or(wanted[found[2]], "a mapping of keys to values"))
}

// checkKeys refuses the keys that t has no field for. The library's own check
// works only on a whole file, and does not suggest the key that was meant.
func checkKeys(path string, node *yaml.Node, t reflect.Type) error {
	switch node = resolve(node); {
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			if err := checkKeys(fmt.Sprintf("%s[%d]", path, i), item, t.Elem()); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		known := map[string]reflect.Type{"<<": t}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			known[name] = field.Type
		}
		for pair := range slices.Chunk(node.Content, 2) {
			name := pair[0].Value
			if known[name] == nil {
				return fmt.Errorf("line %d: %s.%s %w", pair[0].Line, path, name, notASetting(name, slices.Sorted(maps.Keys(known))))
			}
			// A list whose last item is commented out must not read as one never given.
			if known[name].Kind() == reflect.Slice && isNull(pair[1]) {
				return fmt.Errorf("line %d: %s.%s has no value; write [] for none, or leave it out", pair[0].Line, path, name)
			}
			if err := checkKeys(path+"."+name, pair[1], known[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func atLine(node *yaml.Node, err error) error {
	if err != nil {
		return fmt.Errorf("line %d: the value %w", node.Line, err)
	}
	return nil
}

// Size is a number of bytes in a section, written as in the other settings.
type Size int64

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	n, err := parseSize(node.Value, 1)
	*s = Size(n)
	return atLine(node, err)
}

// Duration is a duration in a section, written as in the other settings.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := human.ParseDuration(node.Value)
	*d = Duration(parsed)
	return atLine(node, err)
}

// Strings is a list in a section, which may be written as its one item.
type Strings []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Strings) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*s = Strings{node.Value}
		return nil
	}
	return node.Decode((*[]string)(s))
}
