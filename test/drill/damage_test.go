//go:build linux

package drill

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"spoolgate/test/drill/fault"
	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

const backlog = 1000

// spoolBacklog leaves a stopped gateway with a backlog that it will deliver when
// started, and returns the spool's contents.
func (d *drill) spoolBacklog(source load.Source) []byte {
	d.t.Helper()
	d.exactlyOnce = true
	proxy := d.proxy()
	proxy.Set(fault.Cut)
	d.start()
	d.must(d.client.Flood(d.patiently(), source, backlog))
	d.must(d.gateway.Stop(d.patiently()))
	proxy.Set(fault.Healthy)
	return d.readSpool()
}

func (d *drill) readSpool() []byte {
	d.t.Helper()
	contents, err := os.ReadFile(d.gateway.SpoolFile())
	d.must(err)
	return contents
}

func (d *drill) writeSpool(contents []byte) {
	d.t.Helper()
	d.must(os.WriteFile(d.gateway.SpoolFile(), contents, 0o600))
}

func TestFlippedBit(t *testing.T) {
	d := newParallelDrill(t)
	const victim history.Serial = backlog/2 + 7
	good := d.queue("main", rig.Quorum())
	spool := d.spoolBacklog(func(serial history.Serial) load.Message {
		if serial == victim {
			return load.Message{RoutingKey: good.RoutingKey, MayDieOf: []string{"corrupt"}}
		}
		return good
	})

	body := load.Body(victim, 0)
	flipped := slices.Clone(body)
	flipped[len(flipped)/2] ^= 1
	if bytes.Contains(spool, body) {
		d.faults++
	}
	d.writeSpool(bytes.ReplaceAll(spool, body, flipped)) // Freed pages may hold older copies.
	d.start()
	status, err := d.client.Await(d.patiently(), victim)
	if d.must(err); status.Status != rig.Failed || status.Reason.Code != "corrupt" {
		t.Errorf("the damaged message is %+v, want failed and corrupt", status)
	}
	d.finish()
}

func TestDamagedFile(t *testing.T) {
	d := newParallelDrill(t)
	intact := d.spoolBacklog(load.Always(d.queue("main", rig.Quorum())))
	// The file is grown ahead of need, and losing that empty tail would harm nothing.
	used, header := len(bytes.TrimRight(intact, "\x00")), 2*os.Getpagesize()
	zeroedFrom := func(offset int) []byte { return slices.Concat(intact[:offset], make([]byte, len(intact)-offset)) }
	for name, damaged := range map[string][]byte{
		"cut to nothing":          {},
		"cut within its header":   intact[:100],
		"cut in half":             intact[:used/2],
		"zeroed":                  zeroedFrom(0),
		"zeroed after its header": zeroedFrom(header),
	} {
		d.writeSpool(damaged)
		d.expectRefusal(name, d.gateway)
		if !bytes.Equal(d.readSpool(), damaged) {
			t.Errorf("%s: the gateway changed the file", name)
		}
	}
	d.writeSpool(intact)
	d.start()
	d.finish()
}

func TestSecondProcess(t *testing.T) {
	d := newParallelDrill(t)
	d.exactlyOnce = true
	d.start()
	d.traffic(load.Always(d.queue("main", rig.Quorum())))
	d.expectRefusal("in use", rig.NewStopped(t, d.gateway.Options))
	d.awaitAccepted(minAccepted / 2)
	d.finish()
}

// expectRefusal expects gateway to exit at once with an error that names its spool.
func (d *drill) expectRefusal(spoolIs string, gateway *rig.Gateway) {
	d.t.Helper()
	d.faults++
	earlier := gateway.Logs()
	err := gateway.Start(d.patiently())
	if err == nil {
		gateway.Kill()
		d.t.Errorf("the gateway started on a spool that is %s", spoolIs)
		return
	}
	exit, exited := errors.AsType[*exec.ExitError](gateway.Wait(d.patiently()))
	said := strings.TrimPrefix(gateway.Logs(), earlier)
	if !exited || !exit.Exited() || !strings.Contains(said, gateway.SpoolDir) || strings.Contains(said, "goroutine ") {
		d.t.Errorf("on a spool that is %s, want a failure that names it, with no stack trace: %.1000v", spoolIs, err)
	}
}
