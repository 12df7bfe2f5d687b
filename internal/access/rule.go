package access

import (
	"slices"
	"strings"

	"spoolgate/internal/message"
)

// Rule allows the destinations that match both of its topic patterns, in which
// * stands for one word and # for any number.
type Rule struct {
	Exchange   string
	RoutingKey string
}

// MayPublish reports whether a rule of the caller's allows d.
func (c *Caller) MayPublish(d message.Destination) bool {
	return c.rules == nil || slices.ContainsFunc(c.rules, func(r Rule) bool {
		return matchTopic(r.Exchange, d.Exchange) && matchTopic(r.RoutingKey, d.RoutingKey)
	})
}

// Restricted reports whether there is anywhere that the caller may not publish.
func (c *Caller) Restricted() bool { return c.rules != nil }

// ForbiddenCopy returns the name of the header, CC or BCC, that would send m
// where the caller may not publish, or else "".
func (c *Caller) ForbiddenCopy(exchange string, headers message.Table) string {
	for _, name := range [...]string{"CC", "BCC"} {
		keys, _ := headers.Get(name).(message.Array)
		for _, key := range keys {
			text, _ := key.(message.String)
			if !c.MayPublish(message.Destination{Exchange: exchange, RoutingKey: string(text)}) {
				return name
			}
		}
	}
	return ""
}

// words walks a dotted name. As in RabbitMQ, the empty name has no words.
type words struct {
	rest string
	done bool
}

func wordsOf(name string) words { return words{name, name == ""} }

func (w words) next() (string, words) {
	word, rest, more := strings.Cut(w.rest, ".")
	return word, words{rest, !more}
}

// matchTopic goes back only to the last #, so no key takes exponential time.
func matchTopic(pattern, key string) bool {
	p, k := wordsOf(pattern), wordsOf(key)
	var afterHash, swallowed words
	sawHash := false
	for !k.done || !p.done {
		want, pNext := p.next()
		word, kNext := k.next()
		switch {
		case !p.done && want == "#":
			p, afterHash, swallowed, sawHash = pNext, pNext, k, true
		case !p.done && !k.done && (want == "*" || want == word):
			p, k = pNext, kNext
		case sawHash && !swallowed.done:
			_, swallowed = swallowed.next()
			p, k = afterHash, swallowed
		default:
			return false
		}
	}
	return true
}
