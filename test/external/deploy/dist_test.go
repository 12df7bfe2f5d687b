//go:build external

package deploy

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const release = "1.2.3-rc1"

// makeDist builds the release for this machine, and returns its folder.
func makeDist(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	output(t, program(t, "make", "-C", root, "dist", "VERSION=v"+release, "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dir))
	return dir
}

func TestDist(t *testing.T) {
	dist := makeDist(t)
	node, err := rabbit.Start(t.Context(), rabbit.Options{})
	rig.Must(t, err)
	defer func() { rig.Must(t, node.Close()) }()
	rig.Must(t, rig.Broker{URL: node.URL()}.DeclareQueue(t.Context(), queue, nil))

	t.Run("checksums", func(t *testing.T) {
		check := program(t, "sha256sum", "--check", "SHA256SUMS")
		check.Dir = dist
		if checked := output(t, check); strings.Count(checked, "OK") != 2 {
			t.Errorf("want an archive and a package, got:\n%s", checked)
		}
		if first, second := read(t, dist+"/SHA256SUMS"), read(t, makeDist(t)+"/SHA256SUMS"); first != second {
			t.Errorf("two builds differ:\n%s%s", first, second)
		}
	})

	t.Run("archive", func(t *testing.T) {
		name, dir := "spoolgate_"+release+"_linux_"+runtime.GOARCH, t.TempDir()
		listing := output(t, program(t, "tar", "-C", dir, "-xvvf", filepath.Join(dist, name+".tar.gz")))
		if strings.Count(listing, " 0/0 ") != strings.Count(listing, "\n") {
			t.Errorf("not everything belongs to root:\n%s", listing)
		}
		read(t, filepath.Join(dir, name, "LICENSE"))
		requireDelivery(t, node, filepath.Join(dir, name, "gateway"))
	})

	t.Run("deb", func(t *testing.T) {
		deb, dir := filepath.Join(dist, "spoolgate_"+release+"_"+runtime.GOARCH+".deb"), t.TempDir()
		version := strings.TrimSpace(output(t, program(t, "dpkg-deb", "--field", deb, "Version")))
		output(t, program(t, "dpkg", "--compare-versions", version, "lt", "1.2.3"))
		var files []string
		for line := range strings.Lines(output(t, program(t, "dpkg-deb", "--contents", deb))) {
			if fields := strings.Fields(line); line[0] != 'd' {
				files = append(files, strings.Join([]string{fields[0], fields[1], fields[5]}, " "))
			}
		}
		// With nothing under /var, dpkg has no claim on the spool.
		if want := []string{
			"-rw-r--r-- root/root ./etc/spoolgate/gateway.yaml",
			"-rwxr-xr-x root/root ./usr/bin/gateway",
			"-rw-r--r-- root/root ./usr/lib/systemd/system/spoolgate.service",
			"-rw-r--r-- root/root ./usr/share/doc/spoolgate/copyright",
		}; !slices.Equal(files, want) {
			t.Errorf("the package holds %q, want %q", files, want)
		}
		output(t, program(t, "dpkg-deb", "--raw-extract", deb, dir))
		for _, script := range []string{"postinst", "prerm", "postrm"} {
			output(t, program(t, "sh", "-n", filepath.Join(dir, "DEBIAN", script)))
		}
		requireDelivery(t, node, dir+"/usr/bin/gateway", "--config", dir+"/etc/spoolgate/gateway.yaml")
	})
}

// requireDelivery runs a released binary, away from the source, until a message is acked.
func requireDelivery(t *testing.T, node *rabbit.Node, binary string, args ...string) {
	t.Helper()
	if version := output(t, program(t, binary, "version")); !strings.HasPrefix(version, "gateway "+release+" ") {
		t.Errorf("the version is %q", version)
	}
	g := rig.New(t, rig.Options{Binary: binary, AMQPURLs: []string{node.URL()}, Args: args})
	output(t, program(t, binary, "publish", "--url", g.URL, "--routing-key", queue, "--wait", "1m", "hello"))
}
