package main

import (
	"fmt"
	"slices"
	"strings"
)

// A row is a scenario as this run measures it.
type row struct {
	scenario
	build   *build // nil for a reference
	samples series
	detail  table // shown under the report, if the scenario has more to say
}

func (r *row) label() string {
	if r.build == nil || r.build.label == "" {
		return "`" + r.name + "`"
	}
	return fmt.Sprintf("`%s` (%s)", r.name, r.build.label)
}

// rate names the figure that stands for the row's speed.
func (r *row) rate() figure {
	if _, ok := r.samples.median(delivered); ok {
		return delivered
	}
	return answered
}

// A report is the rows of a run, in the order in which each round takes them.
type report []*row

func (rows report) String() string {
	sections := []string{legend, rows.figures().String(), rows.particulars().String(), rows.verdicts().String()}
	for _, r := range rows {
		if r.detail != nil {
			sections = append(sections, r.label()+", in detail:\n", r.detail.String())
		}
	}
	return strings.Join(sections, "\n")
}

const legend = `Medians of the rounds; spread is the range of the rate over its median. Rates count messages, and latencies
whole requests. CPU, memory and bytes written to disk per byte of body (an upper bound) are the server's.
`

// medians looks figures up among the references and one build's rows.
func (rows report) medians(b *build) func(scenario string, f figure) (float64, bool) {
	return func(scenario string, f figure) (float64, bool) {
		for _, r := range rows {
			if r.name == scenario && (r.build == nil || r.build == b) {
				return r.samples.median(f)
			}
		}
		return 0, false
	}
}

func (rows report) figures() table {
	shown := slices.DeleteFunc(slices.Clone(figures), func(f figure) bool {
		return !slices.ContainsFunc(rows, func(r *row) bool { return len(r.samples.sorted(f)) > 0 })
	})
	header := []string{"scenario", "ratio", "spread"}
	for _, f := range shown {
		header = append(header, string(f))
	}
	t := table{header}
	for _, r := range rows {
		cells := []string{r.label(), rows.ratio(r), r.spread()}
		for _, f := range shown {
			var cell string
			if value, ok := r.samples.median(f); ok {
				cell = number(value)
			}
			cells = append(cells, cell)
		}
		t = append(t, cells)
	}
	return t
}

func (rows report) particulars() table {
	t := table{{"scenario", "figure", "measured"}}
	for _, r := range rows {
		for _, f := range particulars {
			if value, ok := r.samples.median(f); ok {
				t = append(t, []string{r.label(), string(f), number(value)})
			}
		}
	}
	return t
}

func (rows report) ratio(r *row) string {
	rate, measured := r.samples.median(r.rate())
	other, compared := rows.medians(r.build)(r.beside, r.rate())
	if !measured || !compared {
		return ""
	}
	return fmt.Sprintf("%s× `%s`", number(rate/other), r.beside)
}

func (r *row) spread() string {
	rates := r.samples.sorted(r.rate())
	median, _ := r.samples.median(r.rate())
	switch len(rates) {
	case 0:
		return "no result"
	case 1:
		return "one run"
	default:
		return fmt.Sprintf("%.0f%%", 100*(rates[len(rates)-1]-rates[0])/median)
	}
}

func (rows report) verdicts() table {
	t := table{{"scenario", "target", "measured", "verdict"}}
	for _, target := range targets {
		for _, r := range rows {
			if r.name == target.scenario {
				measured, verdict := target.judge(rows.medians(r.build))
				t = append(t, []string{r.label(), target.String(), measured, verdict})
			}
		}
	}
	return t
}

// A table is a header and the lines under it.
type table [][]string

// String gives Markdown that also lines up in a terminal, or nothing for a bare header.
func (t table) String() string {
	if len(t) < 2 {
		return ""
	}
	widths := make([]int, len(t[0]))
	rule := make([]string, len(t[0]))
	for i := range widths {
		for _, cells := range t {
			widths[i] = max(widths[i], len([]rune(cells[i])))
		}
		rule[i] = strings.Repeat("-", widths[i])
	}
	var text strings.Builder
	for _, cells := range slices.Concat(t[:1], table{rule}, t[1:]) {
		for i, cell := range cells {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}
