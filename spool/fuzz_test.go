package spool

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"spoolgate/internal/message"
)

var fullMessage = message.Message{
	Properties: message.Properties{
		ContentType: "a", ContentEncoding: "b", CorrelationID: "c", ReplyTo: "d", Expiration: "5", MessageID: "f",
		Type: "g", UserID: "h", AppID: "i", Timestamp: time.Unix(0, 0), Priority: 255, Transient: true,
	},
	Headers: message.Table{{Name: "all", Value: message.Array{
		message.String("é"), message.Int(-590518626939830271), message.Float(0.1), message.Bool(true), message.Null{},
		message.Table{{Name: "", Value: message.Array{}}},
	}}},
	Trace: message.Trace{Parent: "parent", State: "state"},
	Body:  []byte{0, 255},
}

func TestRecordKeepsEveryField(t *testing.T) {
	got, err := decodeRecord(appendRecord(nil, &fullMessage))
	if err != nil || !reflect.DeepEqual(got, fullMessage) {
		t.Errorf("got %+v (%v), want %+v", got, err, fullMessage)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(appendRecord(nil, &fullMessage))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := decodeRecord(data)
		if err != nil {
			return
		}
		encoded := appendRecord(nil, &m)
		if again, err := decodeRecord(encoded); err != nil || !bytes.Equal(appendRecord(nil, &again), encoded) {
			t.Errorf("%+v came back as %+v (%v)", m, again, err)
		}
	})
}

func FuzzBlock(f *testing.F) {
	full := row{
		Destination: message.Destination{Exchange: "x", RoutingKey: "k"},
		progress:    progress{failed, true, 3, 2, 1}, acceptedAt: 5, at: 9, deadPosition: 4, lane: lane{1, 2},
		reason: message.Reason{Code: message.NoRoute, AMQPCode: 312, Text: "NO_ROUTE"}, record: extent{1, 2, 3},
	}
	f.Add(appendRow(appendRow(nil, &full, &row{}), &row{}, &full))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Sealed, or the checksum would keep the fuzzer out of the decoder.
		rows, err := decodeRows(nil, 0, seal(append([]byte{0}, data...), 0))
		if err != nil {
			return
		}
		encoded := appendBlock(nil, &block{rows: rows})
		if again, err := decodeRows(nil, 0, encoded); err != nil || !slices.Equal(again, rows) {
			t.Errorf("%+v came back as %+v (%v)", rows, again, err)
		}
		for slot, want := range rows {
			if got, err := decodeRow(uint64(slot), encoded); err != nil || got != want {
				t.Errorf("row %d is %+v (%v) alone, and %+v in its block", slot, got, err, want)
			}
		}
	})
}
