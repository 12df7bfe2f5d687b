// Package consume tests the broker's side from outside: the topology, the
// doctor and subscriptions, with the real binary against a real RabbitMQ.
package consume

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// Shared by all tests, each of which keeps to a vhost of its own.
var (
	binary string
	node   *rabbit.Node
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	flag.Parse()
	if err := run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "spoolgate-consume-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var buildErr error
	var building sync.WaitGroup
	building.Go(func() { binary, buildErr = rig.Build(ctx, dir, rig.BuildOptions{}) })
	node, err = rabbit.Start(ctx, rabbit.Options{Management: true, Config: []string{"collect_statistics_interval = 500"}})
	if building.Wait(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	if buildErr == nil && m.Run() != 0 {
		return errors.New("tests failed")
	}
	return buildErr
}
