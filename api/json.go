package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/human"
)

// jsonReader walks a request's JSON. A syntax error sticks in err, and then
// every read comes back empty.
type jsonReader struct {
	data    []byte
	source  bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func newJSONReader(data []byte) *jsonReader {
	r := jsonReaders.Get().(*jsonReader)
	r.reset(data)
	return r
}

func (r *jsonReader) reset(data []byte) {
	r.data, r.source, r.err = data, *bytes.NewBuffer(data), nil
	// A body is passed on as it is, with any repeated names or escapes of half a
	// character. Our own objects and strings are checked as they are read.
	r.decoder.Reset(&r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(utf8.Valid(data)))
}

func (r *jsonReader) release() {
	r.reset(nil)
	jsonReaders.Put(r)
}

// peek returns the kind of the next value, or zero at the end or an error.
func (r *jsonReader) peek() jsontext.Kind {
	if r.err != nil {
		return 0
	}
	return r.decoder.PeekKind()
}

// token passes over a bracket or a brace.
func (r *jsonReader) token() {
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
}

// value returns the next value, as a part of the request's bytes.
func (r *jsonReader) value() (value jsontext.Value) {
	if r.err == nil {
		value, r.err = r.decoder.ReadValue()
	}
	return value
}

// more reports whether an array or object goes on, and passes its end if not.
func (r *jsonReader) more() bool {
	if kind := r.peek(); kind == ']' || kind == '}' || kind == 0 {
		r.token()
		return false
	}
	return true
}

// atEnd reports whether only white space is left.
func (r *jsonReader) atEnd() bool {
	return r.err != nil || len(bytes.TrimLeft(r.data[r.decoder.InputOffset():], " \t\r\n")) == 0
}

// content returns the next value's kind and bytes. A string's are unquoted, and
// not copied if it has no escapes.
func (r *jsonReader) content() (jsontext.Kind, []byte) {
	value := r.value()
	if kind := value.Kind(); kind != '"' {
		return kind, value
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return '"', value[1 : len(value)-1]
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	if err != nil {
		r.err = &jsontext.SyntacticError{
			ByteOffset: r.decoder.InputOffset() - int64(len(value)), JSONPointer: r.decoder.StackPointer(), Err: errHalfCharacter,
		}
	}
	return '"', text
}

var errHalfCharacter = errors.New("the string has half of a surrogate pair, which UTF-8 cannot hold")

// scalar reads the next value. It returns false for null, which means absent.
func (r *jsonReader) scalar() (scalar, bool) {
	switch kind, value := r.content(); kind {
	case '"':
		return scalar{kindString, string(value)}, true
	case '0':
		return scalar{kindNumber, string(value)}, true
	case 't', 'f':
		return scalar{kindBool, string(value)}, true
	case '[', '{':
		return scalar{kind: kindOther}, true
	default:
		return scalar{}, false
	}
}

var errNotObject = errors.New("must be an object")

// openObject enters an object, and reports whether there was one to enter. It
// takes null, and the [] that PHP writes for an empty map, as empty.
func (r *jsonReader) openObject() (entered bool, err error) {
	if r.peek() == '{' {
		r.token()
		return true, nil
	}
	value := r.value()
	isEmptyArray := value.Kind() == '[' && len(bytes.TrimSpace(value[1:len(value)-1])) == 0
	if r.err != nil || value.Kind() == 'n' || isEmptyArray {
		return false, nil
	}
	return false, errNotObject
}

// mangledByShell matches what is left of '{"a":1}' by cmd.exe, which keeps the
// single quotes, and by Windows PowerShell, which drops the double ones.
var mangledByShell = regexp.MustCompile(`^('[\[{]|\[?\{\w+:)`)

// syntaxError describes err, with the pointer of the value that it is in.
func (r *jsonReader) syntaxError() (pointer string, err error) {
	if err := human.RefuseUTF16(r.data); err != nil {
		return "", err
	}
	if mangledByShell.Match(r.data) {
		return "", errors.New(`is not valid JSON: it needs double quotes, which a shell may have taken; on Windows, send a file with curl.exe --data-binary "@FILE"`)
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](r.err)
	if !ok || errors.Is(r.err, io.EOF) {
		return "", errors.New("is empty; it must be JSON")
	}
	before := r.data[:min(int(syntax.ByteOffset), len(r.data))]
	line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
	return shorten(string(syntax.JSONPointer)), fmt.Errorf("is not valid JSON at line %d, column %d: %w", line, column, syntax.Err)
}
