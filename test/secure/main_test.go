// Package secure tests keys, TLS, reloads and replicas from outside: the real
// binary against a real RabbitMQ that has a plain and a TLS listener.
package secure

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// Shared by all tests, each of which keeps to queues of its own.
var (
	binary string
	node   *rabbit.Node
	broker rig.Broker

	// tlsListener asks for a client certificate. brokerCA signs both sides'.
	tlsListener string
	brokerCA    = newAuthority()
)

const (
	appLogin      = "app:app-password-a41c"
	rotatingLogin = "rotating:first-password-77d0"

	definitions = `{
		"vhosts": [{"name": "/"}],
		"users": [
			{"name": "guest", "password": "guest", "tags": []},
			{"name": "app", "password": "app-password-a41c", "tags": []},
			{"name": "rotating", "password": "first-password-77d0", "tags": []}],
		"permissions": [
			{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": "app", "vhost": "/", "configure": "", "write": ".*", "read": ""},
			{"user": "rotating", "vhost": "/", "configure": "", "write": ".*", "read": ""}]}`
)

func TestMain(m *testing.M) {
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		config, err := configureBroker(ctx, s.Dir)
		if err != nil {
			return err
		}
		if binary, node, err = s.Start(ctx, rig.BuildOptions{}, rabbit.Options{Config: config}); err != nil {
			return err
		}
		broker = rig.Broker{URL: node.URL()}
		m.Run()
		return nil
	})
}

func configureBroker(ctx context.Context, dir string) (config []string, err error) {
	if tlsListener, err = rig.FreeAddress(ctx); err != nil {
		return nil, err
	}
	config = []string{
		"listeners.ssl.default = " + tlsListener,
		"ssl_options.verify = verify_peer",
		"ssl_options.fail_if_no_peer_cert = true",
	}
	identity := brokerCA.issue("localhost", loopback)
	for setting, contents := range map[string]string{
		"ssl_options.cacertfile": brokerCA.pem,
		"ssl_options.certfile":   identity.certPEM,
		"ssl_options.keyfile":    identity.keyPEM,
		"load_definitions":       definitions,
	} {
		path := filepath.Join(dir, setting)
		if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
			return nil, err
		}
		config = append(config, setting+" = "+path)
	}
	return config, nil
}
