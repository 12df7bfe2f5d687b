//go:build linux && drills

package drill

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"spoolgate/test/internal/host"
	"spoolgate/test/rig"
)

// Its own errors are problems with the code "balancer", to tell them from a gateway's.
const balancerConfig = `
global
  maxconn 500
defaults
  mode http
  timeout connect 1s
  timeout client 2m
  timeout server 2m
  option redispatch 1
  http-error status 502 content-type application/problem+json string '{"status":502,"code":"balancer"}'
  http-error status 503 content-type application/problem+json string '{"status":503,"code":"balancer"}'
listen gateways
  bind %s
  balance roundrobin
  option httpchk
  http-check send meth GET uri /readyz hdr Host localhost
  timeout check 5s
  default-server check inter 300ms rise 1 fall 2
`

// findHAProxy ends the test if there is none.
func findHAProxy(t *testing.T) string {
	t.Helper()
	program, err := exec.LookPath("haproxy")
	if err != nil {
		cannotRun(t, "HAProxy (on Debian or Ubuntu: sudo apt-get install haproxy)", err)
	}
	return program
}

// balance starts HAProxy, which deals requests in turn to those of the gateways
// that are ready, and returns a client of it.
func (d *drill) balance(haproxy string, gateways []*rig.Gateway) *rig.Client {
	d.t.Helper()
	address, err := rig.FreeAddress(d.patiently())
	d.must(err)
	config := fmt.Appendf(nil, balancerConfig, address)
	for i, gateway := range gateways {
		config = fmt.Appendf(config, "  server %s %s\n", replicaName(i), gateway.Address())
	}
	file := filepath.Join(d.t.TempDir(), "haproxy.cfg")
	d.must(os.WriteFile(file, config, 0o600))

	cmd := exec.CommandContext(d.t.Context(), haproxy, "-db", "-f", file)
	cmd.Stderr = d.t.Output()
	process, err := host.Start(cmd)
	d.must(err)
	d.t.Cleanup(process.Kill)
	ctx := d.patiently()
	d.must(process.Until(ctx, func() error { return host.Listening(ctx, address) }))
	return rig.NewClient("http://" + address)
}
