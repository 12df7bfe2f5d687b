package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	kib = 1 << 10
	mib = 1 << 20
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

	headline bool // in the default set
	once     bool // too long to repeat, so run in the first round only
	byName   bool // left out of "all"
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
			inSet := term == "headline" && s.headline || term == "all" && !s.byName
			if inSet || pattern.MatchString(s.name) {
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
