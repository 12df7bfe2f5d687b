package api

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

// diagnose puts what an overview shows to be wrong into sentences.
func diagnose(o *wire.Overview) (problems []string) {
	say := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	seconds := func(s float64) time.Duration { return time.Duration(s) * time.Second }

	for _, b := range o.Brokers {
		if b.State != message.Connected {
			say("broker %s has been %s for %v: %s", b.Address, b.State, time.Since(b.Since).Round(time.Second), b.Error)
		}
	}
	s := &o.Spool
	// Receipts make way for messages, so they do not count towards a full spool.
	const worryingShare, worryingTime = 0.7, 6 * time.Hour
	share := float64(s.UsedBytes-s.ReceiptBytes) / float64(s.MaxBytes)
	// A burst into an empty spool is no trend, unless no broker can take it away.
	trending := s.SecondsUntilFull != nil && seconds(*s.SecondsUntilFull) < worryingTime && (share > 0.1 || len(problems) == len(o.Brokers))
	if trending || (s.SecondsUntilFull != nil && share > worryingShare) {
		say("the spool is %.0f%% full, and at this rate has %v left", 100*share, seconds(*s.SecondsUntilFull))
	} else if share > worryingShare {
		say("the spool is %.0f%% full", 100*share)
	}
	if waited := seconds(s.OldestPendingSeconds); waited >= time.Minute {
		say("%s messages are pending, the oldest for %v", humanize.Comma(s.Pending), waited)
	}
	if len(o.Dead.Groups) > 0 {
		g := o.Dead.Groups[0]
		say("the spool holds %s; the most common cause is %s for exchange %q and routing key %q, since %s",
			human.Counted(s.DeadLetters, "dead letter"), g.Reason.Code, g.Exchange, g.RoutingKey, g.Since.Format(time.RFC3339))
	}
	if len(o.Pauses) > 0 {
		say("publishing has been paused, in whole or in part, since %s", o.Pauses[0].Since.Format(time.RFC3339))
	}
	if o.Draining {
		say("the gateway is draining, and takes no new messages")
	}
	return problems
}
