package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"
)

// minStored still gives the feed a whole page.
const minStored = pageSize * feedShare

// settings are the command line.
type settings struct {
	selection   string
	alone       bool
	list        bool
	rounds      int
	duration    time.Duration
	backlogSize int
	stored      int
	waiters     int
	soakLength  time.Duration

	binaries   []string
	gatewayEnv []string

	peerCommand, peerSingle, peerBatch string

	serve string
}

func parseFlags() (settings, error) {
	var s settings
	flag.StringVar(&s.selection, "run", "headline",
		"comma-separated scenario `names` or regular expressions, or the sets that -list shows")
	flag.BoolVar(&s.alone, "alone", false, "leave out the scenarios that the chosen ones are compared with")
	flag.BoolVar(&s.list, "list", false, "name the scenarios and their sets, and exit")
	flag.IntVar(&s.rounds, "rounds", 3, "how often to run each scenario")
	flag.DurationVar(&s.duration, "duration", 4*time.Second, "of the load in one round, in whole seconds")
	flag.IntVar(&s.backlogSize, "backlog", 5_000_000, "`messages` that drain delivers and status reads among")
	flag.IntVar(&s.stored, "stored", 2_000_000, "`messages` with idempotency keys, and dead letters in the night; half as many are delayed")
	flag.IntVar(&s.waiters, "waiters", 5000, "`requests` that wait at once")
	flag.DurationVar(&s.soakLength, "soak", 10*time.Minute, "length of the soak")
	flag.Func("gateway", "a prebuilt gateway `binary` to use instead of this source; repeat it to compare builds", appendTo(&s.binaries))
	flag.Func("env", "`NAME=value` for the gateway's environment; may be repeated", appendTo(&s.gatewayEnv))
	flag.StringVar(&s.peerCommand, "peer", "", fmt.Sprintf(
		"a `command` that starts another server to compare with. It is to listen on $%s and publish\n"+
			"to the queue $%s at $%s; $%s says whether single or batch requests will come",
		envListen, envQueue, envBroker, envForm))
	flag.StringVar(&s.peerSingle, "peer-single", "/", "the peer's `path` for a POST of one message")
	flag.StringVar(&s.peerBatch, "peer-batch", "", "the peer's `path`, if any, for a POST of 100 messages, one a line")
	flag.StringVar(&s.serve, "serve", "", "be the reference server of this `name`, as the benchmark asks of itself")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; choose scenarios with -run", flag.Arg(0))
	case s.rounds < 1 || s.backlogSize < 1 || s.waiters < 1:
		return s, errors.New("-rounds, -backlog and -waiters must be at least 1")
	case s.stored < minStored:
		return s, fmt.Errorf("-stored must be at least %d", minStored)
	case s.duration < time.Second || s.duration%time.Second != 0:
		return s, errors.New("-duration must be whole seconds, as wrk takes nothing finer")
	case s.soakLength < soakSteps*time.Second:
		return s, fmt.Errorf("-soak must be at least %ds", soakSteps)
	case !strings.HasPrefix(s.peerSingle, "/") || s.peerBatch != "" && !strings.HasPrefix(s.peerBatch, "/"):
		return s, errors.New("-peer-single and -peer-batch must be paths that begin with /")
	}
	return s, nil
}

func appendTo(values *[]string) func(string) error {
	return func(value string) error {
		*values = append(*values, value)
		return nil
	}
}
