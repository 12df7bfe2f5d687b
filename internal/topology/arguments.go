package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"spoolgate/internal/message"
)

// Arguments are an object's optional AMQP arguments. Whole numbers stay
// integers, since the broker refuses a ttl or a length that is a float.
type Arguments map[string]message.Value

const typeArgument = "x-queue-type"

// Table returns the arguments in the order of their names.
func (a Arguments) Table() (table message.Table) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		table = append(table, message.Field{Name: name, Value: a[name]})
	}
	return table
}

func (a Arguments) text(name string) string {
	text, _ := a[name].(message.String)
	return string(text)
}

func (a Arguments) with(name string, value message.Value) Arguments {
	all := Arguments{name: value}
	maps.Copy(all, a)
	return all
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Arguments) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Kind == yaml.SequenceNode && len(node.Content) == 0 { // how PHP writes an empty table
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: arguments must be of the form {name: value}", node.Line)
	}
	var decoded map[string]any
	if err := node.Decode(&decoded); err != nil {
		return err
	}
	if *a, err = argumentsOf(decoded); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Arguments) UnmarshalJSON(data []byte) (err error) {
	if string(data) == "[]" { // how Erlang writes an empty table
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded map[string]any
	if err := decoder.Decode(&decoded); err != nil {
		return err
	}
	*a, err = argumentsOf(decoded)
	return err
}

func argumentsOf(decoded map[string]any) (Arguments, error) {
	if len(decoded) == 0 {
		return nil, nil
	}
	arguments := make(Arguments, len(decoded))
	for name, item := range decoded {
		value, err := valueOf(item)
		if err == nil {
			err = checkLengths(name)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %q %w", name, err)
		}
		arguments[name] = value
	}
	return arguments, nil
}

// valueOf converts what either decoder makes.
func valueOf(decoded any) (message.Value, error) {
	switch v := decoded.(type) {
	case nil:
		return message.Null{}, nil
	case string:
		return message.String(v), nil
	case bool:
		return message.Bool(v), nil
	case int:
		return message.Int(v), nil
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) { // those close the connection
			return message.Float(v), nil
		}
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return message.Int(whole), nil
		}
		if fraction, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return message.Float(fraction), nil
		}
	case map[string]any:
		nested, err := argumentsOf(v)
		return nested.Table(), err
	case []any:
		array := make(message.Array, len(v))
		for i, item := range v {
			var err error
			if array[i], err = valueOf(item); err != nil {
				return nil, err
			}
		}
		return array, nil
	}
	return nil, fmt.Errorf("cannot be %v; quote it if it is text", decoded)
}
