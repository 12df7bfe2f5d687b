package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
)

// checkTools says what to install if a program that the rows need is missing.
func checkTools(rows report) error {
	programs := []string{"wrk"}
	for _, r := range rows {
		if len(r.wrapper) > 0 {
			programs = append(programs, r.wrapper[0])
		}
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%[1]s is not installed; on Debian or Ubuntu, run: sudo apt-get install %[1]s", program)
		}
	}
	return nil
}

// describeMachine returns the hardware line. It refuses a dir on which an fsync would be free.
func describeMachine(dir string) (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	kernel, kernelErr := os.ReadFile("/proc/sys/kernel/osrelease")
	filesystem, filesystemErr := filesystemOf(dir)
	if err := errors.Join(cpuErr, memoryErr, kernelErr, filesystemErr); err != nil {
		return "", err
	}
	if filesystem == "tmpfs" {
		return "", fmt.Errorf("%s is in memory; set TMPDIR to a folder on a disk", dir)
	}
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s, Linux %s, %s",
		runtime.NumCPU(), cpus[0].ModelName, float64(*memory.MemTotalBytes)/(1024*mib),
		filesystem, strings.TrimSpace(string(kernel)), runtime.Version()), nil
}

func filesystemOf(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	mounts, err := procfs.GetMounts()
	var deepest procfs.MountInfo
	for _, mount := range mounts {
		holds := strings.HasPrefix(dir+"/", strings.TrimSuffix(mount.MountPoint, "/")+"/")
		if holds && len(mount.MountPoint) >= len(deepest.MountPoint) {
			deepest = *mount
		}
	}
	return deepest.FSType, err
}
