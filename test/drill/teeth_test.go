//go:build linux

package drill

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spoolgate/test/drill/history"
	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

// mutation is a deliberate bug: replacements in one file of the product.
type mutation struct {
	file  string
	edits map[string]string
}

// A mutant is a bug, a drill that the real gateway passes, and the breach that the check must name.
type mutant struct {
	mutation
	drill func(*drill)
	want  history.Breach
}

func killOnce(d *drill) { crashRepeatedly(d, 1, d.kill) }

var deliveryMutants = map[string]mutant{
	"answers_before_fsync": {
		mutation{"spool/file.go", map[string]string{"NoFreelistSync: true,": "NoFreelistSync: true, NoSync: true,"}},
		func(d *drill) { crashRepeatedly(d, 2, d.powerCut(d.volume(512<<20))) },
		history.Forgotten,
	},
	"drops_before_confirm": {
		mutation{"broker/publish.go", map[string]string{
			"return c.deferred.Done()": "done := make(chan struct{}); close(done); return done",
			"c.deferred.Acked()":       "true",
		}},
		loseDataInFlight,
		history.Lost,
	},
	"ignores_returns": {
		mutation{"broker/publish.go", map[string]string{"acked && wasReturned": "acked && wasReturned && false"}},
		killOnce,
		history.FalseAck,
	},
}

// featureMutants are left to the full form, since each costs a build.
var featureMutants = map[string]mutant{
	"forgets_idempotency_keys": {
		mutation{"spool/accept.go", map[string]string{"if batch.keyed == 0 {": "if batch.keyed >= 0 {"}},
		killOnce,
		history.KeySplit,
	},
	"ignores_order": {
		mutation{"spool/order.go", map[string]string{"r.terms.previous != 0 {": "false {"}},
		nackInOrder,
		history.OutOfOrder,
	},
	"ignores_delays": {
		mutation{"spool/accept.go", map[string]string{"r.terms.dueAt <= t.now": "true"}},
		killOnce,
		history.Early,
	},
}

// nackInOrder has a queue nack for a while, so that what is retried can be overtaken.
func nackInOrder(d *drill) {
	good := d.queue("main", nil)
	lift := d.limitQueue(good.Queue)
	d.start()
	d.mixedTraffic(good, load.Always(good))
	d.awaitRise(0, "gateway_retries_total", "reason=nacked")
	lift()
	d.awaitAccepted(minAccepted)
}

// TestTeeth shows that the drills can fail.
func TestTeeth(t *testing.T) {
	t.Parallel()
	mutants := maps.Clone(deliveryMutants)
	maps.Copy(mutants, scale(nil, featureMutants))
	for name, test := range mutants {
		t.Run(name, func(t *testing.T) {
			d := newParallelDrill(t)
			d.gateway.Binary = test.build(t)
			test.drill(d)
			verdict := d.judge()
			if found := verdict.Findings[test.want]; found.Count > 0 {
				t.Logf("caught: %d × %s", found.Count, test.want)
			} else {
				t.Errorf("the check did not find %q; it found: %v", test.want, verdict.Err())
			}
		})
	}
}

// build compiles the mutant through an overlay, leaving the source as it is.
func (m mutation) build(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	rig.Must(t, err)
	original, err := os.ReadFile(path)
	rig.Must(t, err)
	source := string(original)
	for from, to := range m.edits {
		if count := strings.Count(source, from); count != 1 {
			t.Fatalf("%s holds %q %d times, want once: update this mutation", m.file, from, count)
		}
		source = strings.Replace(source, from, to, 1)
	}

	dir := t.TempDir()
	mutated, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutated}})
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(mutated, []byte(source), 0o600))
	rig.Must(t, os.WriteFile(overlay, replacements, 0o600))
	binary, err := rig.Build(t.Context(), dir, rig.BuildOptions{NoRace: true, Overlay: overlay})
	rig.Must(t, err)
	return binary
}
