// Package consume tests the broker's side from outside: the topology, the
// doctor and subscriptions, with the real binary against a real RabbitMQ.
package consume

import (
	"context"
	"flag"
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
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		config := []string{"collect_statistics_interval = 500"}
		if binary, node, err = s.Start(ctx, rig.BuildOptions{}, rabbit.Options{Management: true, Config: config}); err != nil {
			return err
		}
		m.Run()
		return nil
	})
}
