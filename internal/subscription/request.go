package subscription

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"golang.org/x/net/http/httpguts"

	"spoolgate/internal/message"
)

// describe returns the HTTP headers that tell an endpoint about a message.
func describe(p *Parcel, subscription string) http.Header {
	const most = 24
	header, values := make(http.Header, most), make([]string, 0, most)
	setRaw := func(name, value string) {
		values = append(values, value) // one allocation for them all
		header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	set := func(name, value string) {
		if value != "" {
			setRaw(name, escape(value))
		}
	}
	properties := &p.Properties
	set("User-Agent", "spoolgate")
	set("Content-Type", properties.ContentType)
	set("Content-Encoding", properties.ContentEncoding)
	set("Traceparent", p.Trace.Parent)
	set("Tracestate", p.Trace.State)

	set("X-Gateway-Id", p.ID)
	set("X-Gateway-Subscription", subscription)
	set("X-Gateway-Attempt", strconv.Itoa(p.Attempts+1))
	set("X-Gateway-Exchange", p.Exchange)
	set("X-Gateway-Routing-Key", p.RoutingKey)
	set("X-Gateway-Message-Id", properties.MessageID)
	set("X-Gateway-Correlation-Id", properties.CorrelationID)
	set("X-Gateway-Reply-To", properties.ReplyTo)
	set("X-Gateway-Type", properties.Type)
	set("X-Gateway-App-Id", properties.AppID)
	set("X-Gateway-User-Id", properties.UserID)
	set("X-Gateway-Expiration", properties.Expiration)
	if !properties.Timestamp.IsZero() {
		set("X-Gateway-Timestamp", properties.Timestamp.UTC().Format(time.RFC3339))
	}
	if properties.Priority != 0 {
		set("X-Gateway-Priority", strconv.Itoa(int(properties.Priority)))
	}
	if p.delivery.Redelivered {
		set("X-Gateway-Redelivered", "true")
	}
	// As HTTP headers of their own, they would lose their case and their types.
	if len(p.Headers) > 0 {
		setRaw("X-Gateway-Headers", asciiJSON(p.Headers))
	}
	for _, f := range p.Headers {
		if attribute, ok := strings.CutPrefix(f.Name, "cloudEvents_"); ok && httpguts.ValidHeaderFieldName(attribute) {
			set(http.CanonicalHeaderKey("ce-"+attribute), textOf(f.Value))
		}
	}
	return header
}

// escape percent-encodes what a header cannot carry, and the percent sign.
func escape(text string) string {
	unsafeAt := func(i int) bool {
		c := text[i]
		return c < ' ' || c > '~' || c == '%' || (c == ' ' && (i == 0 || i == len(text)-1))
	}
	var escaped []byte
	for i := range len(text) {
		switch {
		case unsafeAt(i) && escaped == nil:
			escaped = fmt.Appendf([]byte(text[:i]), "%%%02X", text[i])
		case unsafeAt(i):
			escaped = fmt.Appendf(escaped, "%%%02X", text[i])
		case escaped != nil:
			escaped = append(escaped, text[i])
		}
	}
	if escaped == nil {
		return text
	}
	return string(escaped)
}

// asciiJSON escapes all else, since servers disagree on a header's encoding.
func asciiJSON(table message.Table) string {
	var ascii []byte
	for _, r := range string(message.AppendJSON(nil, table)) {
		if r <= '~' {
			ascii = append(ascii, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return string(ascii)
}
