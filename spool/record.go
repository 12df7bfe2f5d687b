package spool

import (
	"math"
	"math/bits"
	"time"

	"spoolgate/internal/message"
)

// A record is the part of a message that never changes and is dropped once the
// message is acked: a mask of the fields present, those fields, then the body.
// The destination is in the ledger, because it outlives the record.
//
// The mask's lowest bits stand for Properties.Strings, and these follow.
const (
	recordOptional = 1 << (9 + iota) // not mandatory
	recordTransient
	recordPriority
	recordTimestamp
	recordHeaders
	recordTrace

	recordStrings = recordOptional - 1
)

// bit returns mask if set is true.
func bit(set bool, mask uint64) uint64 {
	if set {
		return mask
	}
	return 0
}

func appendRecord(buf []byte, m *message.Message) []byte {
	p := &m.Properties
	mask := bit(!m.Mandatory, recordOptional) | bit(p.Transient, recordTransient) |
		bit(p.Priority != 0, recordPriority) | bit(!p.Timestamp.IsZero(), recordTimestamp) |
		bit(len(m.Headers) > 0, recordHeaders) | bit(m.Trace.Parent != "", recordTrace)
	texts := p.Strings()
	for i, s := range texts {
		mask |= bit(*s != "", 1<<i)
	}

	buf = appendUint(buf, mask)
	for _, s := range texts {
		if *s != "" {
			buf = appendString(buf, *s)
		}
	}
	if mask&recordPriority != 0 {
		buf = appendUint(buf, uint64(p.Priority))
	}
	if mask&recordTimestamp != 0 {
		buf = appendInt(buf, p.Timestamp.Unix())
	}
	if mask&recordHeaders != 0 {
		buf = appendTable(buf, m.Headers)
	}
	if mask&recordTrace != 0 {
		buf = appendString(appendString(buf, m.Trace.Parent), m.Trace.State)
	}
	return append(buf, m.Body...)
}

// decodeRecord returns a message whose body is a part of record.
func decodeRecord(record []byte) (m message.Message, err error) {
	d := decoder{data: record}
	mask := d.uint()
	m.Mandatory = mask&recordOptional == 0
	p := &m.Properties
	p.Transient = mask&recordTransient != 0
	texts := p.Strings()
	for rest := mask & recordStrings; rest != 0; rest &= rest - 1 {
		*texts[bits.TrailingZeros64(rest)] = d.string()
	}
	if mask&recordPriority != 0 {
		p.Priority = uint8(d.uint())
	}
	if mask&recordTimestamp != 0 {
		p.Timestamp = time.Unix(d.int(), 0)
	}
	if mask&recordHeaders != 0 {
		m.Headers = d.table(0)
	}
	if mask&recordTrace != 0 {
		m.Trace = message.Trace{Parent: d.string(), State: d.string()}
	}
	m.Body = d.data
	return m, d.err
}

// Each header value begins with one of these tags.
const (
	tagNull = iota
	tagString
	tagInt
	tagFloat
	tagBool
	tagArray
	tagTable
)

// maxNesting is far above what intake allows. It only bounds the recursion.
const maxNesting = 64

func appendTable(buf []byte, table message.Table) []byte {
	buf = appendCount(buf, len(table))
	for _, f := range table {
		buf = appendValue(appendString(buf, f.Name), f.Value)
	}
	return buf
}

func appendValue(buf []byte, value message.Value) []byte {
	switch v := value.(type) {
	case message.String:
		return appendString(append(buf, tagString), string(v))
	case message.Int:
		return appendInt(append(buf, tagInt), int64(v))
	case message.Float:
		return appendUint(append(buf, tagFloat), math.Float64bits(float64(v)))
	case message.Bool:
		return appendBool(append(buf, tagBool), bool(v))
	case message.Table:
		return appendTable(append(buf, tagTable), v)
	case message.Array:
		buf = appendCount(append(buf, tagArray), len(v))
		for _, item := range v {
			buf = appendValue(buf, item)
		}
		return buf
	default:
		return append(buf, tagNull)
	}
}

func (d *decoder) table(depth int) message.Table {
	table := make(message.Table, d.length())
	for i := range table {
		table[i] = message.Field{Name: d.string(), Value: d.value(depth + 1)}
	}
	return table
}

func (d *decoder) value(depth int) message.Value {
	if depth > maxNesting {
		d.fail()
	}
	switch d.uint() {
	case tagNull:
	case tagString:
		return message.String(d.string())
	case tagInt:
		return message.Int(d.int())
	case tagFloat:
		return message.Float(math.Float64frombits(d.uint()))
	case tagBool:
		return message.Bool(d.bool())
	case tagTable:
		return d.table(depth)
	case tagArray:
		array := make(message.Array, d.length())
		for i := range array {
			array[i] = d.value(depth + 1)
		}
		return array
	default:
		d.fail()
	}
	return message.Null{}
}
