package e2e

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"spoolgate/test/rig"
)

// notStarted returns a gateway on the shared broker that has no spool yet.
func notStarted(t *testing.T) gateway {
	t.Helper()
	return gateway{rig.NewStopped(t, rig.Options{Binary: binary, AMQPURLs: []string{node.URL()}})}
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

// duringIntake publishes without a break while during runs, and returns the IDs.
func (g gateway) duringIntake(t *testing.T, item string, during func()) (accepted []string) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for ctx.Err() == nil {
			resp, err := g.Post(t.Context(), single, []byte(item))
			var status rig.Status
			if err == nil {
				status, err = resp.Status()
			}
			if err != nil {
				t.Error(err)
				return
			}
			accepted = append(accepted, status.ID)
		}
	})
	during()
	stop()
	load.Wait()
	return accepted
}

func TestSpoolBackupUnderLoadRestores(t *testing.T) {
	t.Parallel()
	g, queue, file := disconnected(t), newQueue(t, nil), filepath.Join(t.TempDir(), "backup.db")
	before := g.acceptCopies(t, 100, hello(queue))
	all := slices.Concat(before, g.duringIntake(t, hello(queue), func() { g.terminal().exits(t, 0, "spool", "backup", file) }))
	afterwards := g.accept(t, hello(queue))
	contains(t, "a second backup", g.terminal().exits(t, 1, "spool", "backup", file).err, "--force")

	heir := notStarted(t)
	cutShort := g.call(t, get("/v1/admin/backup"), http.StatusOK).Body[:16*kib]
	onSpoolOf(heir).reading(string(cutShort)).exits(t, 6, "spool", "restore", "-")
	onSpoolOf(heir).exits(t, 0, "spool", "restore", file)
	contains(t, "a second restore", onSpoolOf(heir).exits(t, 1, "spool", "restore", file).err, "exists")
	onSpoolOf(heir).exits(t, 0, "spool", "check")

	rig.Must(t, heir.Start(bounded(t)))
	heir.awaitHolding(t, 0, 0)
	got := arrivals(t, queue)
	if len(got) < len(before) || len(got) > len(all) || !slices.Equal(got, all[:len(got)]) {
		t.Errorf("the %d restored messages are not the first of the %d accepted", len(got), len(all))
	}
	equal(t, "maybe_duplicated", heir.status(t, before[0]).MaybeDuplicated, true)
	heir.refused(t, get(single+"/"+afterwards), http.StatusNotFound, "not_found")
	if reissued := heir.acceptCopies(t, len(all)-len(got)+1, hello(queue)); slices.Contains(reissued, afterwards) {
		t.Errorf("%s was issued twice", afterwards)
	}
}

func TestSpoolCompactGivesDiskBack(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	g.acceptCopies(t, 8, envelope(queue, `"ttl":"1ms","body":"`+strings.Repeat("x", 256*kib)+`"`))
	kept := g.accept(t, hello(queue))
	g.awaitHolding(t, 1, 8)
	g.matched(t, bulkDiscard, `{"all":true}`)
	contains(t, "compacting a spool in use", onSpoolOf(g).exits(t, 1, "spool", "compact").err, "another process is using it")

	rig.Must(t, g.Stop(bounded(t)))
	sizes := unmarshalled[map[string]int](t, onSpoolOf(g).exits(t, 0, "spool", "compact", "--json").out)
	if size := len(fileText(t, g.SpoolFile())); size != sizes["after_bytes"] || size >= sizes["before_bytes"] {
		t.Errorf("the file has %d bytes after %v", size, sizes)
	}
	g.restartConnected(t)
	equal(t, "status", g.finalStatus(t, kept).Status, rig.Acked)
}

func TestSpoolExportAndImportRetireAReplica(t *testing.T) {
	t.Parallel()
	old, queue, file := connected(t, "--cluster-name", "old"), newQueue(t, nil), filepath.Join(t.TempDir(), "export.ndjson")
	dead := old.settle(t, hello(uniqueName()))
	old.call(t, post(adminPause, ""), http.StatusOK)
	delayed := envelope(queue, `"body":"later","delay":"1h","idempotency_key":"k"`)
	moved := []string{
		old.accept(t, envelope(queue, `"body_base64":"AP8=","headers":{"n":590518626939830271,"f":1.0},"properties":{"priority":3}`)),
		old.accept(t, envelope(queue, `"body":{"b": 1, "a": 2},"headers":{"tags":["x"]},"ordering_key":"o"`)),
		old.accept(t, delayed),
	}
	envelopes := func(g gateway) string { return g.terminal().exits(t, 0, append([]string{"envelope"}, moved...)...).out }
	want := envelopes(old)
	rig.Must(t, old.Stop(bounded(t)))
	onSpoolOf(old).exits(t, 0, "spool", "export", file)
	lines := slices.Collect(strings.Lines(fileText(t, file)))

	heir := connected(t, "--cluster-name", "heir")
	receipt := heir.acceptCopies(t, 200, hello(newQueue(t, nil)))[0]
	heir.awaitHolding(t, 0, 0)
	heir.call(t, post(adminPause, ""), http.StatusOK)
	own := heir.accept(t, hello(queue))
	rig.Must(t, heir.Stop(bounded(t)))
	importing := func(text string, code int, flags ...string) printed {
		return onSpoolOf(heir).reading(text).exits(t, code, append([]string{"spool", "import", "--json"}, flags...)...)
	}
	foreign := strings.Replace(lines[0], `"vhost":"/"`, `"vhost":"other"`, 1)
	contains(t, "another vhost's entry", importing(foreign, 1).err, "--any-vhost")
	contains(t, "a bad entry", importing(foreign+"\r\n{}\n"+lines[1], 1, "--any-vhost").err, "line 3:")
	equal(t, "the repeat", importing("", 0, file, "--retention-acked", "1ms").out, `{"imported":3,"already_known":1}`+"\n")

	rig.Must(t, heir.Start(bounded(t)))
	equal(t, "the envelopes", envelopes(heir), want)
	equal(t, "a status of the heir's own", heir.status(t, receipt).Status, rig.Acked)
	equal(t, "the dead letter", heir.status(t, dead.ID), dead)
	equal(t, "the ID of a repeat", heir.accept(t, delayed), moved[2])
	heir.call(t, post(adminResume, ""), http.StatusOK)
	heir.awaitHolding(t, 1, 1)
	equal(t, "arrivals", sorted(arrivals(t, queue)), sorted([]string{own, moved[0], moved[1]}))
}

func TestSpoolExportSalvagesADamagedFile(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, nil)
	first, spoilt, last := g.accept(t, hello(queue)), g.accept(t, envelope(queue, `"body":"to be spoilt"`)), g.accept(t, hello(queue))
	rig.Must(t, g.Stop(bounded(t)))
	damaged := bytes.ReplaceAll([]byte(fileText(t, g.SpoolFile())), []byte("to be spoilt"), []byte("now it's bad"))
	rig.Must(t, os.WriteFile(g.SpoolFile(), damaged, 0o600))

	contains(t, "the check", onSpoolOf(g).exits(t, 6, "spool", "check").err, spoilt)
	export := onSpoolOf(g).exits(t, 6, "spool", "export")
	contains(t, "the export's complaint", export.err, spoilt)

	fresh := notStarted(t)
	onSpoolOf(fresh).reading(export.out).exits(t, 0, "spool", "import")
	rig.Must(t, fresh.Start(bounded(t)))
	fresh.awaitHolding(t, 0, 0)
	equal(t, "arrivals", arrivals(t, queue), []string{first, last})
}
