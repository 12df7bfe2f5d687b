// Package e2e tests the gateway from outside: the real binary against a real RabbitMQ.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const version = "1.2.3-e2e"

// Shared by all tests, each of which keeps to queues and exchanges of its own.
var (
	binary string
	node   *rabbit.Node
	broker rig.Broker
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "spoolgate-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = rig.Build(ctx, dir, rig.BuildOptions{Version: version}); err != nil {
		return err
	}
	if node, err = rabbit.Start(ctx, rabbit.Options{Management: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	broker = rig.Broker{URL: node.URL()}

	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return checkEveryRouteWasCalled()
}

func checkEveryRouteWasCalled() error {
	for _, filter := range []string{"test.run", "test.skip", "test.list"} {
		if flag.Lookup(filter).Value.String() != "" {
			return nil
		}
	}
	routes, err := rig.UnexercisedRoutes()
	if len(routes) > 0 {
		return fmt.Errorf("FAIL: no test calls these routes of openapi.yaml: %q", routes)
	}
	return err
}
