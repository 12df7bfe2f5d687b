//go:build linux

package drill

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

// What a complete run of the full forms must add up to.
const (
	minKills    = 200
	minMessages = 1_000_000
)

// figure is one drill's row in the closing table.
type figure struct {
	name, version             string
	accepted, faults, kills   int
	duplicates, flagged, lost int
	// worstRecovery is the longest that a good message waited after a fault or its repair.
	worstRecovery time.Duration
}

type figureTable struct {
	mu     sync.Mutex
	rows   []figure
	notRun []string
}

var figures figureTable

func (f *figureTable) add(row figure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rows = append(f.rows, row)
}

func (f *figureTable) total() figure {
	sum := figure{name: "all"}
	for _, row := range f.rows {
		sum.accepted += row.accepted
		sum.faults += row.faults
		sum.kills += row.kills
		sum.duplicates += row.duplicates
		sum.flagged += row.flagged
		sum.lost += row.lost
		sum.worstRecovery = max(sum.worstRecovery, row.worstRecovery)
	}
	return sum
}

func (f *figureTable) checkTotals() error {
	if sum := f.total(); sum.kills < minKills || sum.accepted < minMessages {
		return fmt.Errorf("the drills made %d kills and had %d messages accepted, want %d and %d",
			sum.kills, sum.accepted, minKills, minMessages)
	}
	return nil
}

func (f *figureTable) print(out io.Writer) {
	slices.SortStableFunc(f.rows, func(a, b figure) int { return cmp.Compare(a.name, b.name) })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\ndrill\tRabbitMQ\taccepted\tfaults\tduplicates\tflagged\tlost\tworst recovery")
	for _, row := range append(f.rows, f.total()) {
		recovery := "-"
		if row.worstRecovery > 0 {
			recovery = fmt.Sprintf("%.2f s", row.worstRecovery.Seconds())
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%s\n",
			row.name, row.version, row.accepted, row.faults, row.duplicates, row.flagged, row.lost, recovery)
	}
	_ = table.Flush()
	fmt.Fprintf(out, "%d of the faults were SIGKILLs of the gateway.\n", f.total().kills)
	for _, notice := range f.notRun {
		fmt.Fprintln(out, notice)
	}
}

// cannotRun ends a drill that this machine does not allow. That fails the full
// form. The short form skips, and tells the terminal itself, because go test
// hides the output of a package that passes.
func cannotRun(t *testing.T, needs string, cause error) {
	t.Helper()
	notice := fmt.Sprintf("*** NOT RUN: %s needs %s: %v", t.Name(), needs, cause)
	figures.mu.Lock()
	defer figures.mu.Unlock()
	figures.notRun = append(figures.notRun, notice)
	if fullForm {
		t.Fatal(notice)
	}
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		fmt.Fprintln(terminal, notice)
		_ = terminal.Close()
	}
	t.Skip(notice)
}
