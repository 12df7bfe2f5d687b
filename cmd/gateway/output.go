package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
)

// printer is the way to a terminal. Whoever can publish chooses routing keys
// and bodies, so it escapes all that a terminal would act on.
//
// Results go to standard output, and everything else to standard error.
type printer struct {
	cmd  *cobra.Command
	json bool
	// err is the first failure to write a result. Nothing is written after it.
	err error
}

// newPrinter adds --json to a command.
func newPrinter(cmd *cobra.Command) *printer {
	p := &printer{cmd: cmd}
	cmd.Flags().BoolVar(&p.json, "json", false, "print JSON, one value a line")
	return p
}

func (p *printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.cmd.OutOrStdout(), text)
	}
}

// linef prints a line of the result.
func (p *printer) linef(format string, args ...any) {
	p.write(printable(fmt.Sprintf(format, args...)) + "\n")
}

// notef prints progress or a warning.
func (p *printer) notef(format string, args ...any) {
	p.cmd.PrintErrln(printable(fmt.Sprintf(format, args...)))
}

// table prints rows in columns.
func (p *printer) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = columns.Flush()
	p.write(text.String())
}

// printJSON prints a value on one line.
func printJSON[T any](p *printer, value T) {
	text, err := json.Marshal(value)
	p.err = cmp.Or(p.err, err)
	p.write(printable(string(text)) + "\n")
}

// printResult prints a value under --json, and otherwise a sentence.
func printResult[T any](p *printer, value T, format string, args ...any) {
	if p.json {
		printJSON(p, value)
	} else {
		p.linef(format, args...)
	}
}

// printable escapes control and invisible characters. It does so as JSON does,
// so compact JSON keeps its meaning.
func printable(text string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

func exchangeName(exchange string) string { return cmp.Or(exchange, "amq.default") }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func byteSize(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func seconds(s float64) time.Duration { return time.Duration(s) * time.Second }
