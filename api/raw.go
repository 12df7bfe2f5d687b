package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"spoolgate/internal/message"
)

// rawForm is a message stated in a request's query and HTTP headers.
type rawForm struct {
	complaints
	envelope envelope
	waiting  waiting
}

const headerPrefix = "header."

// decodeRaw returns the message, less its body.
func decodeRaw(request *http.Request) (message.Message, waiting, error) {
	var f rawForm
	f.readHeaders(request.Header)
	f.readQuery(request.URL.RawQuery, f.readParameter)
	m := f.envelope.validated(f.complain)
	return m, f.waiting, f.problem()
}

// complain names a field as the raw form spells it.
func (f *rawForm) complain(pointer string, err error) {
	name := strings.TrimPrefix(pointer[1:], "properties/")
	if header, ok := strings.CutPrefix(name, "headers/"); ok {
		name = headerPrefix + header
	}
	f.addParameter(name, err)
}

func (f *rawForm) readHeaders(headers http.Header) {
	e := &f.envelope
	if e.defaultType = headers.Get("Content-Type"); !isShortString(e.defaultType) {
		f.addParameter("Content-Type", errShortString)
	}
	if encoding := headers.Get("Content-Encoding"); encoding != "" {
		e.properties().ContentEncoding = encoding
	}
	for name := range headers {
		if strings.HasPrefix(name, "Ce-") {
			f.addParameter(name, errNotBuilt)
		}
	}
}

func (f *rawForm) readParameter(name string, value scalar) error {
	e := &f.envelope
	if set := envelopeFields[name]; set != nil {
		return set(e, value)
	}
	if set := propertyFields[name]; set != nil {
		return set(e.properties(), value)
	}
	if header, ok := strings.CutPrefix(name, headerPrefix); ok {
		return f.addHeader(header, value.text)
	}
	return f.waiting.read(name, value, envelopeNames, propertyNames, []string{headerPrefix + "NAME"})
}

func (f *rawForm) addHeader(name, value string) error {
	switch e := &f.envelope; {
	case name == "":
		return errors.New("needs a name after the dot")
	case len(name) > maxShortString:
		return fmt.Errorf("has a name over %d bytes", maxShortString)
	case len(e.headers) == maxHeaderValues:
		return errHeaderValues
	default:
		e.headers = append(e.headers, message.Field{Name: name, Value: message.String(value)})
		return nil
	}
}
