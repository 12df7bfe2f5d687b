// Package rabbit obtains a real RabbitMQ and runs private nodes and clusters of
// it on loopback, for the tests, the drills, the benchmark and the demo.
package rabbit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Series is a RabbitMQ release series, such as "4.2".
type Series string

// The series that the project is tested against.
const (
	AnySeries Series = ""
	Series42  Series = "4.2"
	Series310 Series = "3.10"
)

const (
	// EnvScripts names a folder holding rabbitmq-server and rabbitmqctl, to be
	// preferred to any other installation.
	EnvScripts = "SPOOLGATE_RABBITMQ_SCRIPTS"
	// EnvSeries names the series to use where the code asks for none.
	EnvSeries = "SPOOLGATE_RABBITMQ_SERIES"

	condaVersion  = "4.2.5"
	debianScripts = "/usr/lib/rabbitmq/bin"
)

const howToInstall = `Install one of these and try again:
  - micromamba, mamba or conda, through which RabbitMQ ` + condaVersion + ` is put in your cache folder, without root
  - Debian or Ubuntu (3.10 on Debian 12): sudo apt-get install rabbitmq-server
  - macOS: brew install rabbitmq
or set ` + EnvScripts + ` to the folder that holds rabbitmq-server and rabbitmqctl`

func (s Series) includes(version string) bool {
	return s == AnySeries || strings.HasPrefix(version+".", string(s)+".")
}

// Installation is a copy of RabbitMQ on this machine.
type Installation struct {
	Version string
	Scripts string // the folder of rabbitmq-server and rabbitmqctl
}

// Obtain finds RabbitMQ, installing it if need be and reporting that on stderr.
func Obtain(ctx context.Context, series Series) (Installation, error) {
	if series == AnySeries {
		series = Series(os.Getenv(EnvSeries))
	}
	if scripts := os.Getenv(EnvScripts); scripts != "" {
		found, err := inspect(scripts)
		if err != nil {
			return Installation{}, fmt.Errorf("%s: %w", EnvScripts, err)
		}
		if series.includes(found.Version) {
			return found, nil
		}
	}

	cache, unlock, err := lockCache()
	if err != nil {
		return Installation{}, err
	}
	defer unlock()
	prefix := filepath.Join(cache, "rabbitmq-"+condaVersion)
	if found, ok := find(series, prefix); ok {
		return found, nil
	}

	var failures []error
	for _, command := range installCommands(ctx, series, prefix) {
		fmt.Fprintln(os.Stderr, "Installing RabbitMQ; this happens once.")
		command.Stdout, command.Stderr = os.Stderr, os.Stderr
		if err := command.Run(); err != nil {
			failures = append(failures, fmt.Errorf("install through %s: %w", command.Path, err))
		} else if found, ok := find(series, prefix); ok {
			return found, nil
		}
	}
	wanted := strings.TrimSpace("RabbitMQ " + string(series))
	return Installation{}, errors.Join(append(failures, fmt.Errorf("%s was not found. %s", wanted, howToInstall))...)
}

// lockCache keeps test packages, which run side by side, from installing at once.
func lockCache() (dir string, unlock func(), err error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(base, "spoolgate")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), lock.Close())
	}
	return dir, func() { _ = lock.Close() }, nil
}

func find(series Series, condaPrefix string) (Installation, bool) {
	// Debian's real scripts come before PATH, whose wrappers switch user.
	folders := []string{filepath.Join(condaPrefix, "lib", "rabbitmq", "sbin"), debianScripts}
	if onPath, err := exec.LookPath("rabbitmq-server"); err == nil {
		if target, err := filepath.EvalSymlinks(onPath); err == nil {
			folders = append(folders, filepath.Dir(target))
		}
	}
	for _, scripts := range folders {
		if found, err := inspect(scripts); err == nil && series.includes(found.Version) {
			return found, true
		}
	}
	return Installation{}, false
}

// inspect reads the version from a folder's name, since even "rabbitmqctl
// version" would leave an epmd daemon behind.
func inspect(scripts string) (Installation, error) {
	server, err := filepath.EvalSymlinks(filepath.Join(scripts, "rabbitmq-server"))
	if err != nil {
		return Installation{}, err
	}
	home := filepath.Dir(filepath.Dir(server))
	for _, plugins := range []string{"plugins", "libexec/plugins"} {
		if core, _ := filepath.Glob(filepath.Join(home, plugins, "rabbit-[0-9]*")); len(core) > 0 {
			version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(core[0]), "rabbit-"), ".ez")
			return Installation{Version: version, Scripts: scripts}, nil
		}
	}
	return Installation{}, fmt.Errorf("%s holds no RabbitMQ release", home)
}

// erlangTool prefers the Erlang of the conda environment around the scripts, if any.
func (i Installation) erlangTool(name string) string {
	if path, err := exec.LookPath(filepath.Join(i.Scripts, "..", "..", "..", "bin", name)); err == nil {
		return path
	}
	return name
}

// environment inherits nothing but PATH, so that the user's own RabbitMQ
// settings, cookie and nodes stay out of reach.
func (i Installation) environment(home string) []string {
	path := os.Getenv("PATH")
	if erl := i.erlangTool("erl"); filepath.IsAbs(erl) {
		path = filepath.Dir(erl) + string(os.PathListSeparator) + path
	}
	return []string{
		"PATH=" + path,
		"HOME=" + home,
		"LANG=C.UTF-8",
		"RABBITMQ_CONF_ENV_FILE=" + filepath.Join(home, "rabbitmq-env.conf"),
		// Busy-waiting schedulers would take the cores from the program under test.
		"ERL_AFLAGS=+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
	}
}

// aptInstall installs Debian's package without starting or enabling its services.
const aptInstall = `set -e
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends rabbitmq-server
systemctl disable rabbitmq-server 2>/dev/null || true`

// installCommands lists the ways this machine has to install a series, best first.
func installCommands(ctx context.Context, series Series, condaPrefix string) []*exec.Cmd {
	var commands []*exec.Cmd
	for _, conda := range []string{"micromamba", "mamba", "conda"} {
		if onPath(conda) && series.includes(condaVersion) {
			commands = append(commands, exec.CommandContext(ctx, conda, "create", "--yes", "--quiet",
				"--prefix", condaPrefix, "--override-channels", "--channel", "conda-forge", "rabbitmq-server="+condaVersion))
			break
		}
	}
	// An existing package is somebody's own, and is not to be upgraded or disabled.
	if !onPath("apt-get") || onPath(filepath.Join(debianScripts, "rabbitmq-server")) {
		return commands
	}
	if os.Geteuid() == 0 {
		return append(commands, exec.CommandContext(ctx, "sh", "-c", aptInstall))
	}
	if exec.CommandContext(ctx, "sudo", "-n", "true").Run() == nil {
		return append(commands, exec.CommandContext(ctx, "sudo", "-n", "sh", "-c", aptInstall))
	}
	return commands
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
