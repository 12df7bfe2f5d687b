// Package e2e tests the gateway from outside: the real binary against a real RabbitMQ.
package e2e

import (
	"context"
	"flag"
	"fmt"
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
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		if binary, node, err = s.Start(ctx, rig.BuildOptions{Version: version}, rabbit.Options{Management: true}); err != nil {
			return err
		}
		broker = rig.Broker{URL: node.URL()}
		if m.Run() == 0 {
			return checkEveryRouteWasCalled()
		}
		return nil
	})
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
