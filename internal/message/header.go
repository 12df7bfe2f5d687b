package message

// Value is a header's value: a String, Int, Float, Bool, Null, Array or Table.
type Value interface {
	// wireSize is the length of the AMQP encoding, less its type tag.
	wireSize() int
}

type (
	// String is AMQP's long string.
	String string
	// Int is a signed 64-bit integer.
	Int int64
	// Float is a double, and never NaN or infinite.
	Float float64
	// Bool is a boolean.
	Bool bool
	// Null is AMQP's void.
	Null struct{}
	// Array is a list of values of any types.
	Array []Value
	// Table is named values, each name once.
	Table []Field
)

// Field is one entry of a Table.
type Field struct {
	Name  string
	Value Value
}

// Get returns the value under name, or nil if there is none.
func (t Table) Get(name string) Value {
	for _, f := range t {
		if f.Name == name {
			return f.Value
		}
	}
	return nil
}

const lengthPrefix = 4

func (s String) wireSize() int { return lengthPrefix + len(s) }
func (Int) wireSize() int      { return 8 }
func (Float) wireSize() int    { return 8 }
func (Bool) wireSize() int     { return 1 }
func (Null) wireSize() int     { return 0 }

func (a Array) wireSize() int {
	size := lengthPrefix
	for _, v := range a {
		size += 1 + v.wireSize()
	}
	return size
}

func (t Table) wireSize() int {
	size := lengthPrefix
	for _, f := range t {
		size += 1 + len(f.Name) + 1 + f.Value.wireSize()
	}
	return size
}
