package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// The groups of scenarios.
const (
	callers    = "callers"
	operators  = "operators"
	deployment = "deployment"
	consumers  = "consumers"
)

// A scenario is one row of the report: a way to measure, and the work to do it with.
type scenario struct {
	name    string
	measure func(*trial, context.Context) (sample, error)
	beside  string // a scenario whose rate this one's is shown as a multiple of

	form         form
	connections  int      // default 64, or 16 for batches
	size         int      // of a body; default 256 bytes
	destinations int      // routing keys, all bound to the one queue; default 1
	classic      bool     // the queue's type; default quorum
	wrapper      []string // a command to run the gateway under
	// members returns further members for the envelope of the nth of the load's messages.
	members func(n int) string

	group    string // a set that -run can name
	headline bool   // in the default set
	once     bool   // too long to repeat, so run in the first round only
	byName   bool   // left out of "all"
}

// references are what the gateway is compared with.
var references = []scenario{
	{name: "management", measure: (*trial).management, form: managementCall},
	{name: "direct", measure: (*trial).direct, form: raw},
	{name: "amqp", measure: (*trial).amqp},
	{name: "amqp-labelled", measure: (*trial).amqpLabelled, beside: "amqp"},
	{name: "http", measure: (*trial).http, form: raw},
	{name: "bbolt", measure: (*trial).bbolt},
	{name: "http-c1", measure: (*trial).http, form: raw, connections: 1},
	{name: "direct-c1", measure: (*trial).direct, form: raw, connections: 1},
	{name: "direct-c1024", measure: (*trial).direct, form: raw, connections: 1024},
	{name: "direct-4k", measure: (*trial).direct, form: raw, size: 4 * kib},
	{name: "direct-64k", measure: (*trial).direct, form: raw, size: 64 * kib},
	{name: "direct-1m", measure: (*trial).direct, form: raw, size: mib},
	{name: "direct-classic", measure: (*trial).direct, form: raw, classic: true},
	{name: "amqp-classic", measure: (*trial).amqp, classic: true},
	{name: "consume", measure: pushing{}.bare},
	{name: "consume-5ms", measure: pushing{5 * time.Millisecond}.bare},
	{name: "peer", measure: (*trial).peer, form: raw, beside: "direct"},
	{name: "peer-batch", measure: (*trial).peer, form: lines, beside: "amqp"},
}

// gatewayScenarios run once for each build of the gateway.
var gatewayScenarios = []scenario{
	{name: "raw", measure: (*trial).deliver, form: raw, beside: "direct", headline: true},
	{name: "envelope", measure: (*trial).deliver, form: envelope, beside: "direct", headline: true},
	{name: "array", measure: (*trial).deliver, form: array, beside: "amqp", headline: true},
	{name: "ndjson", measure: (*trial).deliver, form: ndjson, beside: "amqp"},

	{name: "raw-c1", measure: (*trial).deliver, form: raw, connections: 1, beside: "direct-c1", headline: true},
	{name: "raw-c1024", measure: (*trial).deliver, form: raw, connections: 1024, beside: "direct-c1024"},

	{name: "raw-4k", measure: (*trial).deliver, form: raw, size: 4 * kib, beside: "direct-4k"},
	{name: "raw-64k", measure: (*trial).deliver, form: raw, size: 64 * kib, beside: "direct-64k"},
	{name: "envelope-64k", measure: (*trial).deliver, form: envelope, size: 64 * kib, beside: "direct-64k"},
	{name: "raw-1m", measure: (*trial).deliver, form: raw, size: mib, beside: "direct-1m"},

	{name: "raw-1000keys", measure: (*trial).deliver, form: raw, destinations: 1000, beside: "raw"},
	{name: "array-1000keys", measure: (*trial).deliver, form: array, destinations: 1000, beside: "array"},

	{name: "raw-classic", measure: (*trial).deliver, form: raw, classic: true, beside: "direct-classic"},
	{name: "array-classic", measure: (*trial).deliver, form: array, classic: true, beside: "amqp-classic"},

	{name: "raw-down", measure: (*trial).brokerDown, form: raw, beside: "http", headline: true},
	{name: "envelope-down", measure: (*trial).brokerDown, form: envelope, beside: "http"},
	{name: "array-down", measure: (*trial).brokerDown, form: array, beside: "amqp", headline: true},
	{name: "ndjson-down", measure: (*trial).brokerDown, form: ndjson, beside: "amqp"},

	{name: "fsync-fast", measure: (*trial).deliver, form: raw, connections: 256, wrapper: traceSyncs()},
	{name: "fsync-slow", measure: (*trial).deliver, form: raw, connections: 256, wrapper: delaySyncs(), beside: "fsync-fast"},

	{name: "overload", measure: (*trial).overload, form: array, beside: "amqp"},
	{name: "drain", measure: (*trial).drain, form: array, beside: "amqp", once: true},
	{name: "status", measure: (*trial).status, form: array, connections: 64, beside: "http"},
	{name: "soak", measure: (*trial).soak, form: raw, once: true, byName: true},

	{group: callers, name: "idempotent", measure: (*trial).idempotent, form: envelope, members: freshKey, beside: "envelope"},
	{group: callers, name: "idempotent-array", measure: (*trial).idempotent, form: array, members: freshKey, beside: "array"},
	{group: callers, name: "lookup-ids", measure: (*trial).lookUpIDs, connections: 4, once: true},
	{group: callers, name: "lookup-keys", measure: (*trial).lookUpKeys, connections: 4, once: true},
	{group: callers, name: "ordered-array", measure: (*trial).deliver, form: array, members: orderingKey, beside: "array"},
	{group: callers, name: "ttl-array", measure: (*trial).deliver, form: array, members: longTTL, beside: "array", once: true},
	{group: callers, name: "wait-acked", measure: (*trial).deliver, form: awaited, beside: "direct"},
	{group: callers, name: "management-route", measure: (*trial).deliver, form: managementCall, beside: "management", once: true},
	{group: callers, name: "delayed", measure: (*trial).delayed, once: true},
	{group: callers, name: "feed", measure: (*trial).feed, connections: 4, once: true},
	{group: callers, name: "waiting", measure: (*trial).waiting, once: true},

	{group: operators, name: "night", measure: (*trial).night, beside: "amqp", once: true},
	{group: operators, name: "sizes", measure: (*trial).sizes, once: true},

	{group: deployment, name: "key-none", measure: guards{}.deliver, form: raw},
	{group: deployment, name: "key-check", measure: guards{callers: 1}.deliver, form: raw, beside: "key-none"},
	{group: deployment, name: "tls", measure: guards{tls: true}.deliver, form: raw, beside: "key-none"},
	{group: deployment, name: "hop-none", measure: (*trial).toOwner, form: envelope, members: freshKey, once: true},
	{group: deployment, name: "hop", measure: (*trial).throughPeer, form: envelope, members: freshKey, beside: "hop-none", once: true},

	{group: consumers, name: "push", measure: pushing{}.subscription, beside: "consume"},
	{group: consumers, name: "push-5ms", measure: pushing{5 * time.Millisecond}.subscription, beside: "consume-5ms"},

	{name: "untuned", measure: (*trial).untuned, form: smallArray, connections: 64, once: true},
}

// traceSyncs stops the gateway at each sync and no other call. It is the control for delaySyncs.
func traceSyncs() []string {
	return []string{"strace", "--follow-forks", "--seccomp-bpf", "--output=/dev/null", "--trace=fsync,fdatasync"}
}

// delaySyncs adds 2 ms to each sync.
func delaySyncs() []string { return append(traceSyncs(), "--inject=fsync,fdatasync:delay_exit=2000") }

func (s scenario) withDefaults() scenario {
	if s.form.batch > 1 {
		s.connections = cmp.Or(s.connections, 16)
	}
	s.connections = cmp.Or(s.connections, 64)
	s.size = cmp.Or(s.size, 256)
	s.destinations = cmp.Or(s.destinations, 1)
	return s
}

// sets names those that the scenario is in.
func (s scenario) sets() (names []string) {
	if !s.byName {
		names = append(names, "all")
	}
	if s.headline {
		names = append(names, "headline")
	}
	if s.group != "" {
		names = append(names, s.group)
	}
	return names
}

// choose returns the names that a comma-separated list of sets, names and regular expressions stands for.
func choose(list string) (map[string]bool, error) {
	chosen := map[string]bool{}
	for term := range strings.SplitSeq(list, ",") {
		pattern, err := regexp.Compile("^(?:" + term + ")$")
		if err != nil {
			return nil, err
		}
		var found bool
		for _, s := range slices.Concat(references, gatewayScenarios) {
			if slices.Contains(s.sets(), term) || pattern.MatchString(s.name) {
				chosen[s.name], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no scenario matches %q; -list names them", term)
		}
	}
	return chosen, nil
}

// addComparisons adds the scenarios that the chosen ones are compared with.
func addComparisons(chosen map[string]bool) {
	var needed []string
	for _, s := range slices.Concat(references, gatewayScenarios) {
		if chosen[s.name] && s.beside != "" {
			needed = append(needed, s.beside)
		}
	}
	for _, t := range targets {
		if chosen[t.scenario] {
			needed = append(needed, t.references...)
		}
	}
	for _, name := range needed {
		chosen[name] = true
	}
}
