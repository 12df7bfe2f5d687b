package main

import (
	"errors"
	"sync"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what a process has consumed.
type usage struct {
	cpuSeconds float64
	dirtied    float64 // bytes of page cache
	wrote      float64 // bytes passed to write calls, on files and sockets alike
	anonRSS    float64 // bytes; leaves out the mapped spool file, which is page cache
}

// stored bounds the bytes sent to disk, given some that are known to have gone to sockets.
// Each counter errs upwards: where the page cache has large folios, a 4 KiB write can count
// as a megabyte dirtied, and write calls include protocol framing. So the lower one is taken.
func (u usage) stored(toSockets int) float64 { return min(u.dirtied, u.wrote-float64(toSockets)) }

func readUsage(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, statErr := process.Stat()
	io, ioErr := process.IO()
	status, statusErr := process.NewStatus()
	return usage{
		cpuSeconds: stat.CPUTime(),
		dirtied:    float64(io.WriteBytes),
		wrote:      float64(io.WChar),
		anonRSS:    float64(status.RssAnon),
	}, errors.Join(statErr, ioErr, statusErr)
}

// metered runs work and returns what the process consumed meanwhile, with the peak of its memory.
func metered(pid int, work func() error) (usage, error) {
	before, err := readUsage(pid)
	if err != nil {
		return usage{}, err
	}
	peak := before.anonRSS
	// The kernel keeps a high-water mark only for all of RSS, mapped files included.
	stop := every(100*time.Millisecond, func() error {
		now, err := readUsage(pid)
		peak = max(peak, now.anonRSS)
		return err
	})
	if err := errors.Join(work(), stop()); err != nil {
		return usage{}, err
	}
	after, err := readUsage(pid)
	return usage{
		cpuSeconds: after.cpuSeconds - before.cpuSeconds,
		dirtied:    after.dirtied - before.dirtied,
		wrote:      after.wrote - before.wrote,
		anonRSS:    max(peak, after.anonRSS),
	}, err
}

// every calls step at each interval until it fails or stop is called. stop waits for it and returns its error.
func every(interval time.Duration, step func() error) (stop func() error) {
	var (
		running sync.WaitGroup
		err     error
		done    = make(chan struct{})
	)
	running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for err == nil {
			select {
			case <-ticker.C:
				err = step()
			case <-done:
				return
			}
		}
	})
	return func() error {
		close(done)
		running.Wait()
		return err
	}
}
