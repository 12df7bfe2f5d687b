package spool

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"spoolgate/internal/message"
)

// specimen is a spool that format 1 wrote. It must never be written again:
// whatever this test shows of it, users' own spools need too.
const specimen = "testdata/format1.db.gz"

var writeSpecimen = flag.Bool("write-specimen", false, "write "+specimen+", for a format that is not released")

var importedID = message.ID{0: 1, 6: 0x40, 8: 0x80, 15: 200}

func specimenOptions(dir string) Options {
	const century = 100 * 365 * 24 * time.Hour
	options := testOptions(dir)
	options.Retention = Retention{Acked: century, Idempotency: century}
	return options
}

// named is a message whose routing key, body and idempotency key are its name.
func named(name string, terms message.Terms) *draftMessage {
	terms.IdempotencyKey = name
	return to(name, []byte(name)).under(terms)
}

func makeSpecimen(t *testing.T) {
	t.Helper()
	options := specimenOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	settle := func(m *draftMessage, o Outcome) message.ID {
		id := accept(t, s, m)[0]
		o.Ticket, o.Attempted = claim(t, s, 1)[0].Ticket, true
		s.Report(Report{Outcomes: []Outcome{o}})
		return id
	}
	noRoute := Outcome{State: message.Returned, Reason: message.Reason{Code: message.NoRoute, AMQPCode: 312, Text: "NO_ROUTE"}}
	hold := message.Terms{OrderingKey: "o", HoldOnFailure: true}

	forgottenID := settle(to("forgotten", nil), Outcome{State: message.Acked})
	settle(named("acked", message.Terms{}), Outcome{State: message.Acked})
	must(t, s.Discard(settle(named("discarded", message.Terms{}), noRoute)))
	replayedID := settle(named("replayed", message.Terms{}), noRoute)
	settle(named("holding", hold), noRoute)
	must(t, s.do(func(t *txn) {
		t.forget(forgottenID.Sequence(), t.edit(forgottenID.Sequence()))
		t.keys.debt += keyShards * shardChanges
	}))
	must(t, s.Pause(Pause{Scope: Scope{Destination: to("parked", nil).Destination}}))
	soon := time.Now().Add(time.Second)
	settle(named("nacked", message.Terms{}), Outcome{State: message.Pending, RetryAt: soon, MaybeDuplicated: true, Reason: message.Reason{Code: message.Nacked}})
	accept(t, s, named("behind", hold), named("parked", message.Terms{}), named("claimed", message.Terms{}))
	claim(t, s, 1)
	full := named("queued", message.Terms{NoRetryFor: time.Second})
	full.Properties, full.Headers, full.Trace, full.Mandatory = fullMessage.Properties, fullMessage.Headers, fullMessage.Trace, false
	cancelledID := accept(t, s, named("cancelled", message.Terms{}), full, to("large", bytes.Repeat([]byte("large"), blobBytes/4)),
		named("delayed", message.Terms{DeliverAt: soon}), named("expired", message.Terms{DeliverAt: soon, TTL: time.Millisecond}))[0]
	must(t, s.Cancel(cancelledID))
	must(t, s.Replay(replayedID, to("replayed", nil).Destination))
	_, err = s.Import([]Entry{{Status: message.Status{ID: importedID, State: message.Pending, AcceptedAt: time.Now()}, Message: to("imported", []byte("imported")).Message}})
	must(t, err)
	closeAndCheck(t, s)

	_, _, err = Compact(options.Dir)
	must(t, err)
	data, err := os.ReadFile(filepath.Join(options.Dir, fileName))
	must(t, err)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err = zipper.Write(data)
	must(t, errors.Join(err, zipper.Close(), os.WriteFile(specimen, packed.Bytes(), 0o600)))
	<-time.After(time.Until(soon.Add(10 * time.Millisecond)))
}

func openSpecimen(t *testing.T) *Spool {
	t.Helper()
	packed, err := os.ReadFile(specimen)
	must(t, err)
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(unzipper)
	must(t, err)
	options := specimenOptions(t.TempDir())
	must(t, os.WriteFile(filepath.Join(options.Dir, fileName), data, 0o600))
	return open(t, options)
}

func TestFormat1OpensAndDrains(t *testing.T) {
	if *writeSpecimen {
		makeSpecimen(t)
	}
	s := openSpecimen(t)
	flush(t, s)
	status := func(name string) Lookup {
		lookups, err := s.StatusesByKey(message.Owner{Caller: "caller"}, name)
		must(t, err)
		return lookups[0]
	}
	type seen struct {
		state      message.State
		reason     message.ReasonCode
		duplicated bool
	}
	for name, want := range map[string]seen{
		"acked": {message.Acked, "", false}, "discarded": {message.Returned, message.NoRoute, false},
		"holding": {message.Returned, message.NoRoute, false}, "behind": {message.Pending, message.OrderedBehind, false},
		"parked": {message.Pending, message.Paused, false}, "claimed": {message.Pending, "", true},
		"nacked": {message.Pending, message.Nacked, true}, "cancelled": {message.Failed, message.Cancelled, false},
		"expired": {message.Failed, message.Expired, false}, "replayed": {message.Pending, "", false},
	} {
		if got := status(name); (seen{got.State, got.Reason.Code, got.MaybeDuplicated}) != want || got.RoutingKey != name {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
	expectError(t, lookUp(t, s, s.epochs.id(firstSequence)).Err, ErrGone)
	if again := accept(t, s, named("acked", message.Terms{}))[0]; again != status("acked").ID {
		t.Error("a repeat was not recognised")
	}

	must(t, errors.Join(s.Resume(Pause{Everything: true}), s.Discard(status("holding").ID)))
	want := []string{"behind", "claimed", "delayed", "imported", "large", "nacked", "parked", "queued", "replayed"}
	claims := claim(t, s, len(want))
	var got []string
	for _, c := range claims {
		m := load(t, s, c)
		if got = append(got, c.RoutingKey); m.Corrupt != nil || !bytes.HasSuffix(m.Body, []byte(c.RoutingKey)) {
			t.Errorf("%s has the body %.20q (%v)", c.RoutingKey, m.Body, m.Corrupt)
		}
		if m.Destination, m.Body = fullMessage.Destination, fullMessage.Body; c.RoutingKey == "queued" && !reflect.DeepEqual(m.Message, fullMessage) {
			t.Errorf("the message with every field is %+v", m)
		}
	}
	settleAll(t, s, claims, message.Acked)
	if slices.Sort(got); !slices.Equal(got, want) || s.Stats().Pending != 0 || lookUp(t, s, importedID).State != message.Acked {
		t.Errorf("drained %q, want %q", got, want)
	}
}
