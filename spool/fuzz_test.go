package spool

import (
	"bytes"
	"reflect"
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

var fullRow = row{
	Destination: message.Destination{Exchange: "x", RoutingKey: "k"},
	progress:    progress{failed, true, 3, 2, true, true}, acceptedAt: 5, at: 9, deadPosition: 4, lane: lane{1, 2},
	reason: message.Reason{Code: message.NoRoute, AMQPCode: 312, Text: "NO_ROUTE"}, record: extent{1, 2, 3},
	caller: "c", terms: &terms{"key", "part", 1, 2, true, true, 3, 4, 5, 6, 7, 8, message.ID{9}},
}

func FuzzBlock(f *testing.F) {
	f.Add(appendRow(appendRow(nil, &fullRow, &row{}), &row{}, &fullRow))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Sealed, or the checksum would keep the fuzzer out of the decoder.
		rows, err := decodeRows(nil, 0, seal(append([]byte{0}, data...), 0))
		if err != nil {
			return
		}
		// Once through the encoder, since the fuzzer can set fields that it leaves out.
		rows, _ = decodeRows(nil, 0, appendBlock(nil, &block{rows: rows}))
		encoded := appendBlock(nil, &block{rows: rows})
		if again, err := decodeRows(nil, 0, encoded); err != nil || !reflect.DeepEqual(again, rows) {
			t.Errorf("%+v came back as %+v (%v)", rows, again, err)
		}
		for slot, want := range rows {
			if got, err := decodeRow(uint64(slot), encoded); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("row %d is %+v (%v) alone, and %+v in its block", slot, got, err, want)
			}
		}
	})
}

func TestBlockKeepsEveryField(t *testing.T) {
	rows := []row{fullRow, {}, fullRow, fullRow}
	if got, err := decodeRows(nil, 3, appendBlock(nil, &block{number: 3, rows: rows})); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("got %+v (%v), want %+v", got, err, rows)
	}
}
