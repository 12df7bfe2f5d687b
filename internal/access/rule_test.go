package access

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// matchByDefinition tries every length for each #.
func matchByDefinition(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return matchByDefinition(pattern[1:], key) || len(key) > 0 && matchByDefinition(pattern, key[1:])
	default:
		return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && matchByDefinition(pattern[1:], key[1:])
	}
}

func split(name string) []string {
	if name == "" {
		return nil
	}
	return strings.Split(name, ".")
}

func checkAgainstDefinition(t rapid.TB, pattern, key string) {
	if got, want := matchTopic(pattern, key), matchByDefinition(split(pattern), split(key)); got != want {
		t.Fatalf("matchTopic(%q, %q) = %v, want %v", pattern, key, got, want)
	}
}

func TestMatchTopic(t *testing.T) {
	for _, c := range []struct {
		pattern, key string
		want         bool
	}{
		{"order.#", "order", true},
		{"order.#", "order.a.b", true},
		{"order.#", "orders.a", false},
		{"order.*", "order", false},
		{"order.*", "order.", true},
		{"order*", "orders", false},
		{"order.created", "order.*", false},
		{"#", "", true},
		{"*", "", false},
		{"", "", true},
		{"", ".", false},
		// This would not end if every # were tried at every length.
		{strings.Repeat("#.a.", 60) + "b", strings.Repeat("a.", 120) + "a", false},
	} {
		if got := matchTopic(c.pattern, c.key); got != c.want {
			t.Errorf("matchTopic(%q, %q) = %v, want %v", c.pattern, c.key, got, c.want)
		}
	}
}

// A failure prints the seed, for -rapid.seed.
func TestMatchTopicAgreesWithItsDefinition(t *testing.T) {
	name := rapid.Map(
		rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "#", "*", ""}), 0, 7),
		func(words []string) string { return strings.Join(words, ".") })
	rapid.Check(t, func(t *rapid.T) {
		patterns, keys := rapid.SliceOfN(name, 15, 15).Draw(t, "patterns"), rapid.SliceOfN(name, 15, 15).Draw(t, "keys")
		for _, pattern := range patterns {
			for _, key := range keys {
				checkAgainstDefinition(t, pattern, key)
			}
		}
	})
}

func FuzzMatchTopic(f *testing.F) {
	f.Add("order.#", "order.created")
	f.Add("#.a.*.#.b", "a.a..b.b")
	f.Add("", ".")
	f.Fuzz(func(t *testing.T, pattern, key string) {
		// The definition takes exponential time.
		const longest = 24
		checkAgainstDefinition(t, pattern[:min(len(pattern), longest)], key[:min(len(key), longest)])
	})
}
