package fault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// From linux/ext4.h.
const (
	ext4Shutdown   = 0x8004587d // EXT4_IOC_SHUTDOWN
	ext4NoLogFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// Volume is a small ext4 file system on a loop device.
type Volume struct {
	// Dir is where it is mounted.
	Dir string

	t     *testing.T
	image string
}

// NewVolume mounts a fresh volume of size bytes until the test ends. It fails
// unless the process is root and may use loop devices.
func NewVolume(t *testing.T, size int) (*Volume, error) {
	t.Helper()
	v := &Volume{Dir: t.TempDir(), t: t, image: filepath.Join(t.TempDir(), "ext4.img")}
	// No blocks are reserved for root, so that full means full for root too.
	if err := run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", v.image, strconv.Itoa(size>>10)+"k"); err != nil {
		return nil, err
	}
	if err := v.mount(); err != nil {
		return nil, err
	}
	t.Cleanup(func() { v.must(run("umount", v.Dir)) })
	return v, nil
}

// CutPower stops the file system at once, dropping whatever was not synced.
func (v *Volume) CutPower() {
	v.t.Helper()
	dir, err := os.Open(v.Dir)
	v.must(err)
	v.must(errors.Join(unix.IoctlSetPointerInt(int(dir.Fd()), ext4Shutdown, ext4NoLogFlush), dir.Close()))
}

// RestorePower mounts what survived. Every user of the volume must have ended.
func (v *Volume) RestorePower() {
	v.t.Helper()
	v.must(run("umount", v.Dir))
	v.must(v.mount())
}

// Fill takes every free block, as a careless neighbour would.
func (v *Volume) Fill() {
	v.t.Helper()
	ballast, err := os.Create(filepath.Join(v.Dir, "ballast"))
	v.must(err)
	// A failed allocation keeps what it got, so asking for too much fills the disk.
	if err := unix.Fallocate(int(ballast.Fd()), 0, 0, 1<<40); !errors.Is(err, unix.ENOSPC) {
		v.t.Fatalf("filling the volume ended with %v, want ENOSPC", err)
	}
	v.must(ballast.Close())
}

func (v *Volume) mount() error { return run("mount", "-o", "loop", v.image, v.Dir) }

func (v *Volume) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// run takes no test context, which has ended by the time a volume is unmounted.
func run(name string, args ...string) error {
	if output, err := exec.CommandContext(context.Background(), name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
