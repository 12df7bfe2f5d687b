package human

import (
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Counted returns a number and its noun, as in "1,200 dead letters".
func Counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}
