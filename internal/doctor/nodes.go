package doctor

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// checkNodes takes whether metadata is in Khepri, which needs a majority and so
// has no partitions to handle.
func (a *audit) checkNodes(nodes []node, khepri bool) {
	for i := range nodes {
		a.checkNode(&nodes[i])
	}
	if len(nodes) > 1 && !khepri {
		subject{a.Report, "cluster"}.note(Warning, "partition_handling",
			"by default both sides of a partition go on, and one side's messages are lost in healing; the management API does not show the mode",
			`On each node, run "rabbitmq-diagnostics environment | grep cluster_partition_handling". If it is ignore or autoheal, `+
				`set cluster_partition_handling = pause_minority, on three nodes or more. `+
				`There is nothing to do if "rabbitmqctl list_feature_flags" shows khepri_db as enabled.`)
	}
}

func (q quantity) String() string { return humanize.IBytes(uint64(q)) }

func (a *audit) checkNode(n *node) {
	s := a.about("node", n.Name)
	if len(n.Partitions) > 0 {
		s.note(Serious, "partition", "it is partitioned from "+strings.Join(n.Partitions, ", "),
			"Restart the nodes on the side that you trust less, and set cluster_partition_handling = pause_minority.")
	}
	if !n.Running {
		s.note(Serious, "node_down", "it is not running, or cannot be reached from the node that answered", "Start it, or remove it from the cluster.")
		return
	}
	const worryingShare = 0.8
	memory := fmt.Sprintf("it uses %v of its %v of memory", n.MemoryUsed, n.MemoryLimit)
	const freeMemory = "Drain its longest queues, or give it more memory."
	switch {
	case n.MemoryAlarm:
		s.note(Serious, "memory_alarm", memory+", and blocks all publishing", freeMemory)
	case n.MemoryLimit > 0 && float64(n.MemoryUsed) > worryingShare*float64(n.MemoryLimit):
		s.note(Warning, "memory_headroom", memory+", and will block publishing at the limit", freeMemory)
	}
	disk := fmt.Sprintf("it has %v of disk free against a limit of %v", n.DiskFree, n.DiskFreeLimit)
	const freeDisk, safeDiskLimit = "Free or add disk space.", 1e9
	switch {
	case n.DiskAlarm:
		s.note(Serious, "disk_alarm", disk+", and blocks all publishing", freeDisk)
	case n.DiskFree > 0 && n.DiskFree < 2*n.DiskFreeLimit:
		s.note(Warning, "disk_headroom", disk+", and will block publishing at the limit", freeDisk)
	case n.DiskFreeLimit > 0 && n.DiskFreeLimit < safeDiskLimit:
		s.note(Warning, "disk_limit_low", disk+", so the disk can fill between two checks and crash it",
			"Set disk_free_limit.absolute to about the node's memory.")
	}
}
