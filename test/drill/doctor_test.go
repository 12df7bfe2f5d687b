//go:build linux && drills

package drill

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// TestDoctor covers the findings that take a whole node or a cluster to provoke.
func TestDoctor(t *testing.T) {
	takeTurn(t)
	cluster := rabbit.NewCluster(t, 2, rabbit.Options{Series: series, Management: true})
	node, other := cluster.Nodes[0], cluster.Nodes[1]
	d := newDrill(t, node)
	examine := func() string {
		cmd := exec.CommandContext(t.Context(), d.gateway.Binary, "doctor", "--amqp-urls", node.URL(), "--management-url", node.ManagementURL())
		output, _ := cmd.Output() // a serious finding makes it fail
		return string(output)
	}
	expect := func(findings ...string) {
		t.Helper()
		d.eventually(func() error {
			report := examine()
			for _, finding := range findings {
				if !strings.Contains(report, finding+"  ") {
					return fmt.Errorf("no %q in:\n%s", finding, report)
				}
			}
			return nil
		})
	}

	var disk unix.Statfs_t
	rig.Must(t, unix.Statfs(t.TempDir(), &disk))
	d.ctl("set_disk_free_limit", fmt.Sprint(int64(disk.Bavail)*disk.Bsize*3/4))
	d.ctl("eval", "vm_memory_monitor:set_vm_memory_high_watermark({absolute, round(1.15 * vm_memory_monitor:get_process_memory())}).")
	expect("warning  disk_headroom", "warning  memory_headroom")
	d.ctl("set_vm_memory_high_watermark", "0.6")
	d.ctl("set_disk_free_limit", "1000000GB")
	expect("serious  disk_alarm")
	d.ctl("set_disk_free_limit", "50MB")

	if strings.HasPrefix(node.Version, "3.") {
		// Mnesia takes a link that breaks and heals for a partition, and by default leaves it.
		d.ctl("eval", fmt.Sprintf("erlang:disconnect_node('%[1]s'), timer:sleep(1000), net_adm:ping('%[1]s').", other.Name))
		expect("serious  partition", "warning  partition_handling")
	} else if report := examine(); strings.Contains(report, "partition") {
		t.Errorf("with Khepri there is no mode to check:\n%s", report)
	}
	other.Kill()
	expect("serious  node_down")
}
