//go:build external

package deploy

import (
	"context"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spoolgate/test/rig"
)

// buildah keeps its images in a folder of its own, and needs no container engine.
type buildah struct {
	t     *testing.T
	store string
}

func (b buildah) command(args ...string) *exec.Cmd {
	cmd := program(b.t, "buildah", slices.Concat([]string{"--storage-driver", "vfs", "--root", b.store + "/root", "--runroot", b.store + "/run"}, args)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker") // OCI images have no health check
	return cmd
}

func (b buildah) run(args ...string) string {
	return strings.TrimSpace(output(b.t, b.command(args...)))
}

// buildImage stands in for the Go image with this machine's Go, so that no registry is needed.
func (b buildah) buildImage(name string) {
	t := b.t
	output(t, program(t, "go", "mod", "download"))
	paths := strings.Fields(output(t, program(t, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")))

	base := b.run("from", "scratch")
	b.run("copy", base, "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/")
	files := b.run("mount", base)
	rig.Must(t, os.Mkdir(filepath.Join(files, "tmp"), 0o700))
	for _, dir := range []string{"bin", "lib", "lib64"} {
		rig.Must(t, os.Symlink("usr/"+dir, filepath.Join(files, dir)))
	}
	b.run("config", "--env", "PATH=/goroot/bin:/usr/bin", "--env", "GOMODCACHE=/modules", "--env", "GOCACHE=/cache", "--env", "GOPROXY=off", base)
	b.run("commit", base, "localhost/go")

	b.run("bud", "--pull-never", "--build-arg", "BUILD_IMAGE=localhost/go", "--build-arg", "VERSION=1.2.3", "--tag", name,
		"-v", "/usr:/usr:ro", "-v", paths[0]+":/goroot:ro", "-v", paths[1]+":/modules", "-v", paths[2]+":/cache", root)
}

func TestImage(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("this test mounts and enters an image, which needs root; run it under `buildah unshare`")
	}
	const image = "localhost/spoolgate"
	b := buildah{t, t.TempDir()}
	b.buildImage(image)
	var inspected struct {
		Docker struct {
			Config struct {
				Entrypoint, Cmd []string
				Volumes         map[string]struct{}
				Healthcheck     struct{ Test []string }
			}
		}
	}
	rig.Must(t, json.Unmarshal([]byte(b.run("inspect", "--type", "image", image)), &inspected))
	config := inspected.Docker.Config
	if _, ok := config.Volumes["/data"]; !ok || len(config.Healthcheck.Test) < 2 {
		t.Fatalf("the image lacks its volume or its health check: %+v", config)
	}
	container := b.run("from", "--pull-never", image)
	checkFiles(t, b.run("mount", container))

	// A chroot shares this machine's network, so the addresses are the test's own.
	address := freeAddress(t)
	inside := func(argv ...string) *exec.Cmd {
		return b.command(slices.Concat([]string{
			"run", "--env", "GATEWAY_LISTEN=" + address, "--env", "GATEWAY_AMQP_URLS=amqp://" + freeAddress(t), container, "--",
		}, argv)...)
	}
	if version := output(t, inside("gateway", "version")); !strings.Contains(version, "1.2.3") {
		t.Errorf("the version is %q", version)
	}
	healthCheck := config.Healthcheck.Test[1:]
	if inside(healthCheck...).Run() == nil {
		t.Error("the health check passes with no gateway")
	}

	server := background(t, inside(slices.Concat(config.Entrypoint, config.Cmd)...))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	rig.Must(t, server.Until(ctx, func() error { return inside(healthCheck...).Run() }))
	resp, err := rig.NewClient("http://"+address).Post(ctx, "/v1/messages", []byte(`{"routing_key":"q","body":"hello"}`))
	rig.Must(t, err)
	_, err = resp.Status()
	rig.Must(t, err)
	spools, err := filepath.Glob(b.store + "/root/vfs-containers/*/userdata/buildah-volumes/*/spool.db")
	if err != nil || len(spools) != 1 {
		t.Fatalf("the spools in buildah's volumes are %q (%v), want one", spools, err)
	}
	rig.Must(t, checkOwner(spools[0]))
}

const imageUser = 65532

func checkOwner(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Sys().(*syscall.Stat_t).Uid != imageUser {
		err = fmt.Errorf("%s does not belong to user %d", path, imageUser)
	}
	return err
}

func checkFiles(t *testing.T, dir string) {
	t.Helper()
	var files []string
	rig.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if want := []string{"etc/ssl/certs/ca-certificates.crt", "usr/local/bin/gateway"}; !slices.Equal(files, want) {
		t.Fatalf("the image holds %q, want %q", files, want)
	}
	rig.Must(t, checkOwner(filepath.Join(dir, "data")))
	binary, err := elf.Open(filepath.Join(dir, files[1]))
	rig.Must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
}

func TestComposeFileIsValid(t *testing.T) {
	cmd := program(t, "docker-compose", "--file", filepath.Join(root, "compose.yaml"), "config", "--services")
	cmd.Env = append(os.Environ(), "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"))
	if services := slices.Sorted(strings.FieldsSeq(output(t, cmd))); !slices.Equal(services, []string{"gateway", "rabbitmq"}) {
		t.Errorf("the services are %q", services)
	}
}
