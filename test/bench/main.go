// Bench measures the gateway beside its references, on a private RabbitMQ, and
// prints Markdown tables. Each round runs every chosen scenario once, so that a
// change in the machine's speed falls on all alike.
//
// The scenarios are in scenario.go and the targets in target.go. A missed target
// is reported; only a run that breaks or miscounts makes the exit status non-zero.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	s, err := parseFlags()
	switch {
	case err != nil:
		return err
	case s.serve != "":
		return serve(context.Background(), s.serve)
	case s.list:
		names := table{{"scenario", "sets"}}
		for _, scenario := range slices.Concat(references, gatewayScenarios) {
			names = append(names, []string{scenario.name, strings.Join(scenario.sets(), " ")})
		}
		fmt.Print(names)
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	dir, err := os.MkdirTemp("", "spoolgate-bench-")
	if err != nil {
		return err
	}
	b := &bench{settings: s, dir: dir}
	return errors.Join(b.run(ctx), os.RemoveAll(dir))
}

func (b *bench) run(ctx context.Context) error {
	machine, err := describeMachine(b.dir)
	if err != nil {
		return err
	}
	rows, err := b.plan(ctx)
	if err != nil {
		return err
	}
	if err := checkTools(rows); err != nil {
		return err
	}
	if b.node, err = rabbit.Start(ctx, rabbit.Options{Management: true}); err != nil {
		return err
	}
	started := time.Now()
	err = b.runRounds(ctx, rows)
	log.Printf("took %s\n\n", time.Since(started).Round(time.Second))

	fmt.Printf("%s, RabbitMQ %s. wrk, the server and the broker share the cores.\n", machine, b.node.Version)
	fmt.Printf("Rounds: %d of %s.", b.rounds, b.duration)
	if slices.ContainsFunc(rows, func(r *row) bool { return r.build != nil && r.build.receipts != nil }) {
		fmt.Printf(" Backlog: %s messages.", number(float64(b.backlogSize)))
	}
	if slices.ContainsFunc(rows, func(r *row) bool { return r.group == callers || r.group == operators }) {
		fmt.Printf(" Stored: %s messages. Waiters: %s.", number(float64(b.stored)), number(float64(b.waiters)))
	}
	if len(b.gatewayEnv) > 0 {
		fmt.Printf(" Gateway's environment: %q.", b.gatewayEnv)
	}
	fmt.Print("\n", rows)
	return errors.Join(err, b.node.Close())
}

// plan turns the flags into rows.
func (b *bench) plan(ctx context.Context) (report, error) {
	chosen, err := choose(b.selection)
	if err != nil {
		return nil, err
	}
	if !b.alone {
		addComparisons(chosen)
	}
	chosen["peer"] = chosen["peer"] && b.peerCommand != ""
	chosen["peer-batch"] = chosen["peer-batch"] && b.peerCommand != "" && b.peerBatch != ""

	var (
		rows   report
		builds []*build
	)
	for _, s := range references {
		if chosen[s.name] {
			rows = append(rows, &row{scenario: s.withDefaults()})
		}
	}
	if slices.ContainsFunc(gatewayScenarios, func(s scenario) bool { return chosen[s.name] }) {
		if builds, err = b.builds(ctx); err != nil {
			return nil, err
		}
	}
	for _, s := range gatewayScenarios {
		for _, build := range builds {
			if chosen[s.name] {
				rows = append(rows, &row{scenario: s.withDefaults(), build: build})
			}
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("the peer's scenarios need -peer, and its batches -peer-batch")
	}
	return rows, nil
}

// builds returns the binaries of the -gateway flag, or else compiles one.
func (b *bench) builds(ctx context.Context) ([]*build, error) {
	if len(b.binaries) == 0 {
		binary, err := rig.Build(ctx, b.dir, rig.BuildOptions{NoRace: true})
		return []*build{{binary: binary}}, err
	}
	builds := make([]*build, len(b.binaries))
	for i, path := range b.binaries {
		binary, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		builds[i] = &build{binary: binary}
		if len(builds) > 1 {
			builds[i].label = path
		}
	}
	return builds, nil
}

// runRounds fills in the rows. It goes on after a failed trial, since the others' results took minutes.
func (b *bench) runRounds(ctx context.Context, rows report) error {
	var failures int
	for round := 1; round <= b.rounds; round++ {
		for _, r := range rows {
			if r.once && round > 1 {
				continue
			}
			s, err := b.try(ctx, r)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil:
				failures++
				log.Printf("round %d: %s failed: %v", round, r.label(), err)
			default:
				r.samples = append(r.samples, s)
				log.Printf("round %d: %s %s %s", round, r.label(), number(s[r.rate()]), r.rate())
			}
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d trials failed and are left out of the tables", failures)
	}
	return nil
}
