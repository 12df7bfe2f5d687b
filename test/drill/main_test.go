//go:build linux

package drill

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// series is the RabbitMQ of the present pass.
var series rabbit.Series

// What the drills share. Each is made when first asked for.
var (
	sharedNode     func() (*rabbit.Node, error)
	sharedBinaries func() (binaries, error)
)

// binaries are built together, so that no timed drill runs beside a cold build.
type binaries struct {
	usual string // has the race detector if the tests have it
	plain string // never has it, as it multiplies the memory in use
}

// scale picks a size for the form that is running.
func scale[T any](short, full T) T {
	if fullForm {
		return full
	}
	return short
}

// turns limits the drills that run side by side, as more would blur the timed
// promises. The two that mostly wait for nodes to boot are the longest, so they
// take no turn and start at once.
var turns = make(chan struct{}, 2)

// takeTurn makes the test parallel and waits until it may run.
func takeTurn(t *testing.T) {
	t.Helper()
	t.Parallel()
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
}

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "100") // takeTurn is the real limit.
	rig.Main(func(ctx context.Context, s *rig.Suite) error { return runPasses(ctx, m, s.Dir) })
}

func runPasses(ctx context.Context, m *testing.M, dir string) (err error) {
	sharedBinaries = sync.OnceValues(func() (binaries, error) {
		usual, usualErr := rig.Build(ctx, filepath.Join(dir, "usual"), rig.BuildOptions{})
		plain, plainErr := rig.Build(ctx, filepath.Join(dir, "plain"), rig.BuildOptions{NoRace: true})
		return binaries{usual, plain}, cmp.Or(usualErr, plainErr)
	})

	passes := []rabbit.Series{rabbit.Series(os.Getenv(rabbit.EnvSeries))}
	if fullForm && passes[0] == rabbit.AnySeries {
		passes = []rabbit.Series{rabbit.Series42, rabbit.Series310}
	}
	for _, series = range passes {
		err = errors.Join(err, runPass(ctx, m))
	}
	if len(figures.rows)+len(figures.notRun) > 0 {
		figures.print(os.Stdout)
	}
	if len(passes) > 1 && flag.Lookup("test.run").Value.String() == "" {
		err = errors.Join(err, figures.checkTotals())
	}
	return err
}

func runPass(ctx context.Context, m *testing.M) (err error) {
	var node *rabbit.Node
	sharedNode = sync.OnceValues(func() (_ *rabbit.Node, err error) {
		node, err = rabbit.Start(ctx, rabbit.Options{Series: series})
		return node, err
	})
	if m.Run() != 0 {
		err = errors.New(strings.TrimSpace("drills failed on RabbitMQ " + string(series)))
	}
	if node != nil {
		err = errors.Join(err, node.Close())
	}
	return err
}

// obtain returns one of the shared things, or fails the test.
func obtain[T any](t *testing.T, shared func() (T, error)) T {
	t.Helper()
	value, err := shared()
	rig.Must(t, err)
	return value
}
