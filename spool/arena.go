package spool

// arena lends one transaction the memory for its values, which bbolt needs
// until the commit ends. Reusing it spares the collector a copy of every body.
type arena struct {
	buf []byte
	// outgrown counts the bytes of the values that did not fit.
	outgrown int
}

const maxArenaBytes = 4 << 20

// spare returns an empty slice to append one value to.
func (a *arena) spare() []byte { return a.buf[len(a.buf):] }

// keep takes the value that was appended to spare.
func (a *arena) keep(value []byte) []byte {
	if len(value) <= cap(a.buf)-len(a.buf) {
		a.buf = a.buf[:len(a.buf)+len(value)]
	} else {
		a.outgrown += len(value)
	}
	return value
}

// reset frees every value, and makes room for as many next time.
func (a *arena) reset() {
	if wanted := min(2*(len(a.buf)+a.outgrown), maxArenaBytes); a.outgrown > 0 && wanted > cap(a.buf) {
		a.buf = make([]byte, 0, wanted)
	}
	a.buf, a.outgrown = a.buf[:0], 0
}
