package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"spoolgate/internal/human"
)

// fileReader applies a YAML file to the settings.
type fileReader struct {
	settings []Setting
	sections map[string]section
	seen     map[string]bool
}

func (c *Config) readFile(path string, settings []Setting) error {
	data, err := human.ReadFile(path)
	if err != nil {
		return err
	}
	r := fileReader{settings: settings, sections: c.sections(), seen: map[string]bool{}}
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explainSyntax(err)
		}
		if err := r.readSection("", document.Content[0]); err != nil {
			return err
		}
	}
}

// explainSyntax adds the likely cause where the library's words hide it.
func explainSyntax(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "cannot start any token"):
		return fmt.Errorf("%w; indent with spaces, not tabs, and quote a value that begins with @, %% or `", err)
	case strings.Contains(text, "unknown escape character"):
		return fmt.Errorf(`%w; between double quotes, write a backslash as \\ and a slash as /`, err)
	default:
		return err
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func (r *fileReader) readSection(prefix string, section *yaml.Node) error {
	if isNull(section) {
		return nil
	}
	if section.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: %s must be a mapping of keys to values", section.Line, cmp.Or(strings.TrimSuffix(prefix, "."), "the file"))
	}
	for pair := range slices.Chunk(section.Content, 2) {
		key, node := prefix+pair[0].Value, resolve(pair[1])
		if slices.ContainsFunc(r.settings, func(s Setting) bool { return strings.HasPrefix(s.Key, key+".") }) {
			if err := r.readSection(key+".", node); err != nil {
				return err
			}
		} else if read := r.sections[key]; read != nil && !r.seen[key] {
			r.seen[key] = true
			if err := read(key, node); err != nil {
				return err
			}
		} else if err := r.readKey(key, node); err != nil {
			return fmt.Errorf("line %d: %s %w", pair[0].Line, key, err)
		}
	}
	return nil
}

func (r *fileReader) readKey(key string, node *yaml.Node) error {
	if r.seen[key] {
		return errors.New("is given twice")
	}
	r.seen[key] = true
	known := slices.Sorted(maps.Keys(r.sections))
	for _, setting := range r.settings {
		if setting.Key == key {
			return setting.read(node)
		}
		section, _, _ := strings.Cut(setting.Key, ".")
		known = append(known, setting.Key, section)
	}
	return notASetting(key, known)
}

func notASetting(key string, known []string) error {
	// A key that has lost its indentation is the end of a known one.
	if i := slices.IndexFunc(known, func(name string) bool { return strings.HasSuffix(name, "."+key) }); i >= 0 {
		return fmt.Errorf("is not a setting; did you mean %s, indented under its section?", known[i])
	}
	if nearest, ok := human.Nearest(key, known); ok {
		return fmt.Errorf("is not a setting; did you mean %s?", nearest)
	}
	return errors.New("is not a setting")
}

func (s Setting) read(node *yaml.Node) error {
	switch {
	case isNull(node):
		return nil
	case node.Kind == yaml.ScalarNode:
		return s.value.Set(node.Value)
	default:
		return s.value.setFrom(node)
	}
}
