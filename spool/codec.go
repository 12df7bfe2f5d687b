package spool

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

var (
	errChecksum  = errors.New("checksum mismatch")
	errMalformed = errors.New("malformed record")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// seal appends the checksum of buf[from:].
func seal(buf []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(buf, checksum(buf[from:]))
}

// unseal checks and removes what seal appended.
func unseal(value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 || checksum(value[:end]) != binary.LittleEndian.Uint32(value[end:]) {
		return nil, errChecksum
	}
	return value[:end], nil
}

func appendUint(buf []byte, n uint64) []byte { return binary.AppendUvarint(buf, n) }
func appendInt(buf []byte, n int64) []byte   { return binary.AppendVarint(buf, n) }
func appendCount(buf []byte, n int) []byte   { return appendUint(buf, uint64(n)) }

func appendFixed64(buf []byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(buf, n) }

func appendString(buf []byte, s string) []byte {
	return append(appendCount(buf, len(s)), s...)
}

func appendBool(buf []byte, b bool) []byte {
	if b {
		return append(buf, 1)
	}
	return append(buf, 0)
}

// decoder reads what the append functions wrote. After the first error every
// read returns zero, so callers check err once, at the end.
type decoder struct {
	data []byte
	// text, if set, is a copy of all the data, which strings then share.
	text string
	err  error
}

func (d *decoder) fail() {
	d.data, d.err = nil, errMalformed
}

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) int() int64 {
	zigzag := d.uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *decoder) count() int { return int(uint32(d.uint())) }
func (d *decoder) bool() bool { return d.uint() != 0 }

// length reads the number of items that follow, each of a byte or more.
func (d *decoder) length() int {
	n := d.uint()
	if n > uint64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) string() string {
	size := d.length()
	data, rest := d.data[:size], len(d.data)
	d.data = d.data[size:]
	if d.text != "" {
		return d.text[len(d.text)-rest:][:size]
	}
	return string(data)
}

func (d *decoder) fill(array []byte) {
	if len(d.data) < len(array) {
		d.fail()
	}
	d.data = d.data[copy(array, d.data):]
}

func (d *decoder) fixed32() uint32 {
	var b [4]byte
	d.fill(b[:])
	return binary.LittleEndian.Uint32(b[:])
}

func (d *decoder) fixed64() uint64 {
	var b [8]byte
	d.fill(b[:])
	return binary.LittleEndian.Uint64(b[:])
}

// key joins numbers so that byte order is numeric order.
func key(parts ...uint64) []byte {
	k := make([]byte, 0, 8*len(parts))
	for _, part := range parts {
		k = binary.BigEndian.AppendUint64(k, part)
	}
	return k
}

// keyPart returns the ith number of a key.
func keyPart(k []byte, i int) uint64 { return binary.BigEndian.Uint64(k[8*i:]) }

// lastPart returns the number that ends a key.
func lastPart(k []byte) uint64 { return binary.BigEndian.Uint64(k[len(k)-8:]) }
