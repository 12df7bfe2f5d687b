package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
)

// rawForm is a message stated in a request's query and HTTP headers.
type rawForm struct {
	complaints
	httpHeaders http.Header
	envelope    envelope
	waiting     waiting

	message message.Message
	terms   message.Terms
}

const headerPrefix = "header."

// decodeRaw reads all but the body.
func decodeRaw(r *http.Request) (*rawForm, error) {
	f := &rawForm{httpHeaders: r.Header}
	f.readHeaders()
	f.readQuery(r.URL.RawQuery, f.readParameter)
	f.message, f.terms = f.envelope.validated(f.complain)
	if err := f.problem(); err != nil {
		return nil, err
	}
	return f, f.waiting.check()
}

func (f *rawForm) emitWith(body []byte, emit emit) error {
	f.message.Body = body
	emit(&f.message, &f.terms)
	f.message.Body = nil
	return nil
}

// complain names a field as the raw form spells it.
func (f *rawForm) complain(pointer string, err error) {
	name := strings.TrimPrefix(pointer[1:], "properties/")
	if header, ok := strings.CutPrefix(name, "headers/"); ok {
		name = headerPrefix + header
	}
	if !f.has(pointerTo(name)) {
		f.addParameter(name, err)
	}
}

func (f *rawForm) readHeaders() {
	e := &f.envelope
	if e.defaultType = f.httpHeaders.Get("Content-Type"); !isShortString(e.defaultType) {
		f.addParameter("Content-Type", errShortString)
	}
	if encoding := f.httpHeaders.Get("Content-Encoding"); encoding != "" {
		e.properties().ContentEncoding = encoding
	}
	for name, values := range f.httpHeaders {
		if attribute, ok := strings.CutPrefix(name, "Ce-"); ok {
			if err := f.addHeader("cloudEvents_"+strings.ToLower(attribute), cloudEventsValue(values)); err != nil {
				f.addParameter(name, err)
			}
		}
	}
}

// cloudEventsValue undoes the percent-encoding of CloudEvents' HTTP binding.
// Several SDKs apply none, so a stray percent sign is kept.
func cloudEventsValue(values []string) string {
	value := strings.Join(values, ", ")
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

func (f *rawForm) readParameter(name string, value scalar) error {
	e := &f.envelope
	if set := envelopeFields[name]; set != nil {
		return set(e, value)
	}
	if set := waitingFields[name]; set != nil {
		return set(&f.waiting, value)
	}
	if set := propertyFields[name]; set != nil {
		return set(e.properties(), value)
	}
	if header, ok := strings.CutPrefix(name, headerPrefix); ok {
		return f.addHeader(header, value.text)
	}
	if name == "copy_headers" {
		return f.copyHeaders(value.text)
	}
	return errUnknown(name, envelopeFields.names(), waitingFields.names(), propertyFields.names(), named(headerPrefix+"NAME", "copy_headers"))
}

var secretHeaders = []string{"Authorization", "Proxy-Authorization", "Cookie", "Cookie2", "Set-Cookie", cluster.SignatureHeader}

// copyHeaders copies those that the request has, under the names as listed.
func (f *rawForm) copyHeaders(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if slices.Contains(secretHeaders, http.CanonicalHeaderKey(name)) {
			return fmt.Errorf("cannot copy %s: credentials and cookies never reach a message", name)
		}
		if values := f.httpHeaders.Values(name); values != nil {
			if err := f.addHeader(name, strings.Join(values, ", ")); err != nil {
				return fmt.Errorf("%s %w", shorten(name), err)
			}
		}
	}
	return nil
}

func (f *rawForm) addHeader(name, value string) error {
	switch e := &f.envelope; {
	case name == "":
		return errors.New("needs a name after the dot")
	case len(name) > maxShortString:
		return errLongName
	case !utf8.ValidString(value):
		return errors.New("must be UTF-8")
	case len(e.headers) == maxHeaderValues:
		return errHeaderValues
	case e.headers.Get(name) != nil:
		return errRepeated
	default:
		e.headers = append(e.headers, message.Field{Name: name, Value: message.String(value)})
		return nil
	}
}
