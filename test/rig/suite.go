package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/rabbit"
)

// Suite owns what the tests of a package share.
type Suite struct {
	// Dir is deleted when the tests end.
	Dir  string
	node *rabbit.Node
}

// Main is the body of a TestMain, whose run sets up and calls m.Run. An error
// fails the package, as a failed test does.
func Main(run func(context.Context, *Suite) error) {
	flag.Parse()
	var s Suite
	var err error
	if s.Dir, err = os.MkdirTemp("", "spoolgate-suite-"); err == nil {
		err = run(context.Background(), &s)
		err = errors.Join(err, s.close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Start builds the gateway while the suite's one broker boots.
func (s *Suite) Start(ctx context.Context, build BuildOptions, broker rabbit.Options) (binary string, _ *rabbit.Node, err error) {
	var building errgroup.Group
	building.Go(func() (err error) {
		binary, err = Build(ctx, s.Dir, build)
		return err
	})
	s.node, err = rabbit.Start(ctx, broker)
	err = errors.Join(err, building.Wait())
	return binary, s.node, err
}

func (s *Suite) close() (err error) {
	if s.node != nil {
		err = s.node.Close()
	}
	return errors.Join(err, os.RemoveAll(s.Dir))
}
