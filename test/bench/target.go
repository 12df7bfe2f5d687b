package main

import (
	"fmt"
	"strings"
)

// A target bounds the median of one figure of a scenario.
type target struct {
	scenario   string
	figure     figure
	rule       rule
	bound      float64
	references []string // scenarios whose medians of the same figure are added up
}

type rule int

const (
	multiple rule = iota // figure ÷ references is at least the bound
	excess               // figure − references is at most the bound
)

var targets = []target{
	atLeast("raw", delivered, 10, "management"), // the floor; the next is the aim
	atLeast("raw", delivered, 20, "management"),
	atLeast("raw", delivered, 1.25, "direct"),
	atLeast("raw", delivered, 2, "peer"),
	atLeast("envelope", delivered, 20, "management"),
	atLeast("envelope", delivered, 1.25, "direct"),
	atLeast("envelope", delivered, 2, "peer"),
	atLeast("array", delivered, 0.9, "amqp"),
	atLeast("array", delivered, 2, "peer-batch"),
	atLeast("ndjson", delivered, 0.9, "amqp"),
	atLeast("ndjson", delivered, 2, "peer-batch"),
	atLeast("raw-down", answered, 0.55, "http"),
	atLeast("envelope-down", answered, 0.55, "http"),
	atLeast("array-down", answered, 5, "amqp"),
	atLeast("ndjson-down", answered, 5, "amqp"),
	atMost("raw-c1", p50, 0.1, "bbolt", "http-c1"),
	atLeast("status", answered, 0.7, "http"),
	atLeast("drain", delivered, 0.9, "amqp"),
	atMost("drain", peakHeap, 128),
	atMost("drain", ready, 2),
	atMost("raw-64k", written, 2.5),
	atMost("envelope-64k", written, 2.5),
	atMost("raw-1m", written, 2.5),
	atLeast("fsync-slow", delivered, 0.7, "fsync-fast"),
	atLeast("overload", delivered, 0.5, "amqp"),

	atLeast("idempotent", delivered, 0.75, "envelope"),
	atLeast("idempotent-array", delivered, 0.75, "array"),
	atLeast("ordered-array", delivered, 0.5, "array"),
	atMost("delayed", peakHeap, 128),
	atMost("delayed", lateMost, 100),
	atMost("waiting", waitingCPU, 1),

	atMost("night", overviewTime, 50),
	atMost("night", firstPageTime, 50),
	atLeast("night", delivered, 0.5, "amqp"),
	atMost("night", replayHarm, 3),
	atMost("night", backupHarm, 3),

	atLeast("key-check", delivered, 0.97, "key-none"),

	atLeast("push", delivered, 1, "consume"),
	atMost("push-5ms", idleShare, 10),
}

func atLeast(scenario string, f figure, factor float64, reference string) target {
	return target{scenario, f, multiple, factor, []string{reference}}
}

func atMost(scenario string, f figure, bound float64, over ...string) target {
	return target{scenario, f, excess, bound, over}
}

func (t target) String() string {
	against := "`" + strings.Join(t.references, "` + `") + "`"
	switch {
	case t.rule == multiple:
		return fmt.Sprintf("%s ≥ %g× %s", t.figure, t.bound, against)
	case len(t.references) > 0:
		return fmt.Sprintf("%s ≤ %g over %s", t.figure, t.bound, against)
	default:
		return fmt.Sprintf("%s ≤ %g", t.figure, t.bound)
	}
}

// judge returns what was measured, in the bound's terms, and the verdict.
func (t target) judge(median func(scenario string, f figure) (float64, bool)) (measured, verdict string) {
	value, known := median(t.scenario, t.figure)
	var baseline float64
	for _, name := range t.references {
		part, ok := median(name, t.figure)
		baseline, known = baseline+part, known && ok
	}
	if !known {
		return "", "not measured"
	}
	measured, met := number(value-baseline), value-baseline <= t.bound
	if t.rule == multiple {
		measured, met = number(value/baseline)+"×", value/baseline >= t.bound
	}
	if met {
		return measured, "met"
	}
	return measured, "**missed**"
}
