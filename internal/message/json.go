package message

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends a header's value as JSON that reads back as the same type.
func AppendJSON(buf []byte, value Value) []byte {
	switch v := value.(type) {
	case String:
		buf, _ = jsontext.AppendQuote(buf, v) // it replaces what is not UTF-8
		return buf
	case Int:
		return strconv.AppendInt(buf, int64(v), 10)
	case Float:
		text := strconv.AppendFloat(nil, float64(v), 'g', -1, 64)
		if !bytes.ContainsAny(text, ".e") {
			text = append(text, ".0"...) // or it would be read back as an integer
		}
		return append(buf, text...)
	case Bool:
		return strconv.AppendBool(buf, bool(v))
	case Array:
		buf = append(buf, '[')
		for _, item := range v {
			buf = append(AppendJSON(buf, item), ',')
		}
		return append(bytes.TrimSuffix(buf, []byte(",")), ']')
	case Table:
		buf = append(buf, '{')
		for _, f := range v {
			buf = append(AppendJSON(append(AppendJSON(buf, String(f.Name)), ':'), f.Value), ',')
		}
		return append(bytes.TrimSuffix(buf, []byte(",")), '}')
	default:
		return append(buf, "null"...)
	}
}
