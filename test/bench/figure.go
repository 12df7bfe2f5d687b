package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// A figure is one quantity that a run can yield. Its value is its column heading.
type figure string

const (
	delivered figure = "delivered/s"
	answered  figure = "answered/s"
	p50       figure = "p50 ms"
	p99       figure = "p99 ms"
	serverCPU figure = "CPU µs/msg"
	brokerCPU figure = "broker µs/msg"
	peakRSS   figure = "anon RSS MiB"
	peakHeap  figure = "heap MiB"
	written   figure = "written/byte"
	ready     figure = "ready s"
)

// These belong to one scenario each, and so are lines of a table of their own.
const (
	lateP99       figure = "p99 lateness ms"
	lateMost      figure = "worst lateness ms"
	waitingCPU    figure = "% of a core while they wait"
	forwarderCPU  figure = "forwarder's CPU µs/msg"
	spoolFill     figure = "% of the spool in use"
	overviewTime  figure = "overview ms"
	firstPageTime figure = "first page ms"
	recoveryTime  figure = "broker back to backlog acked s"
	backupTime    figure = "backup s"
	backupSize    figure = "backup MiB"
	usualP99      figure = "live p99 ms, usually"
	backupP99     figure = "live p99 ms in backup"
	replayP99     figure = "live p99 ms in replay"
	backupHarm    figure = "live p99 in backup ÷ usual"
	replayHarm    figure = "live p99 in replay ÷ usual"
	usualAckP99   figure = "live p99 ms to acked, usually"
	replayAckP99  figure = "live p99 ms to acked in replay"
	idleShare     figure = "% of the concurrency unused"
)

var particulars = []figure{
	lateP99, lateMost, waitingCPU, forwarderCPU, spoolFill, overviewTime, firstPageTime, recoveryTime, backupTime, backupSize,
	usualP99, backupP99, replayP99, backupHarm, replayHarm, usualAckP99, replayAckP99, idleShare,
}

// figures is the order of the report's columns.
var figures = []figure{delivered, answered, p50, p99, serverCPU, brokerCPU, peakRSS, peakHeap, written, ready}

// A sample holds the figures of one run; each kind of run yields its own subset.
type sample map[figure]float64

// A series holds a scenario's samples, one a round.
type series []sample

// sorted returns the values of f in ascending order.
func (s series) sorted(f figure) []float64 {
	var values []float64
	for _, one := range s {
		if value, ok := one[f]; ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// median reports false if no round yielded f.
func (s series) median(f figure) (float64, bool) {
	values := s.sorted(f)
	if len(values) == 0 {
		return 0, false
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

func perSecond(count int, elapsed time.Duration) float64 { return float64(count) / elapsed.Seconds() }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// percentile returns, in milliseconds, the time that the given percentage of times do not exceed.
func percentile(times []time.Duration, percent int) float64 {
	return milliseconds(slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1])
}

func mebibytes(bytes float64) float64 { return bytes / mib }

// number formats a figure with at least three significant digits.
func number(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(value + 0.5))
	}
	return fmt.Sprintf("%#.3g", value)
}
