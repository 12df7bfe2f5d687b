package api

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-playground/validator/v10"

	"spoolgate/internal/message"
)

// Whatever would make the broker close a channel, and can be seen from here, is
// refused here, where the caller can still be told which field it was.

const (
	maxShortString  = 255
	maxHeaderSize   = 64 << 10
	maxHeaderDepth  = 16
	maxHeaderValues = 1024
)

var (
	errShortString     = fmt.Errorf("must be valid UTF-8 of at most %d bytes", maxShortString)
	errLongName        = fmt.Errorf("has a name over %d bytes", maxShortString)
	errNeedsRoutingKey = errors.New("is required for the default exchange, where it names the queue")
	errHeaderSize      = fmt.Errorf("headers and properties must take at most %d KiB, encoded", maxHeaderSize>>10)
	errHeaderDepth     = fmt.Errorf("headers must be nested at most %d deep", maxHeaderDepth)
	errHeaderValues    = fmt.Errorf("headers must hold at most %d values", maxHeaderValues)
	errBodySize        = fmt.Errorf("is over the limit of %d MiB", maxBodyBytes>>20)
)

func isShortString(s string) bool { return len(s) <= maxShortString && utf8.ValidString(s) }

var validate = func() *validator.Validate {
	v := validator.New()
	v.RegisterTagNameFunc(func(field reflect.StructField) string { return field.Tag.Get("name") })
	// The built-in max counts characters, and AMQP counts bytes.
	err := v.RegisterValidation("shortstr", func(field validator.FieldLevel) bool { return isShortString(field.Field().String()) })
	if err != nil {
		panic(err)
	}
	return v
}()

// complain takes the JSON pointer of a field within its envelope.
type complain func(pointer string, err error)

// validated returns the envelope's message and terms, which are usable only if nothing
// was complained of.
func (e *envelope) validated(complain complain) (message.Message, message.Terms) {
	if e.Destination == (message.Destination{}) {
		complain("/routing_key", errNeedsRoutingKey)
	}
	if e.Properties != nil {
		failures, _ := errors.AsType[validator.ValidationErrors](validate.Struct(e.Properties))
		for _, failure := range failures {
			complain("/properties/"+failure.Field(), explain(failure))
		}
	}
	for _, header := range e.headers {
		if err := checkHeader(header); err != nil {
			complain("/headers"+pointerTo(header.Name), err)
		}
	}
	m := e.message()
	if len(e.headers) > 0 && m.HeaderSize() > maxHeaderSize {
		complain("/headers", errHeaderSize)
	}
	return m, e.validatedTerms(complain)
}

func (e *envelope) validatedTerms(complain complain) message.Terms {
	terms := e.terms
	switch {
	case e.delay != nil && e.deliverAt != nil:
		complain("/deliver_at", errors.New("cannot be given together with delay"))
	case e.delay != nil && *e.delay > 0:
		terms.DeliverAt = time.Now().Add(*e.delay)
	case e.deliverAt != nil && time.Until(*e.deliverAt) > maxDelay:
		complain("/deliver_at", errors.New("must be at most 365 days away"))
	case e.deliverAt != nil:
		terms.DeliverAt = *e.deliverAt
	}
	if terms.OrderingKey != "" && !terms.DeliverAt.IsZero() {
		complain("/ordering_key", errors.New("cannot be given together with delay or deliver_at"))
	}
	if terms.OrderingKey == "" && terms.HoldOnFailure {
		complain("/ordering_on_failure", errors.New("needs an ordering_key"))
	}
	if terms.TTL != 0 && e.Properties != nil && e.Properties.Expiration != nil {
		complain("/ttl", errors.New("cannot be given together with the expiration property"))
	}
	return terms
}

func explain(failure validator.FieldError) error {
	switch failure.Tag() {
	case "shortstr":
		return errShortString
	case "ne":
		return errors.New("cannot be " + failure.Param() + ", which works only for a consumer on the publisher's own channel")
	case "min":
		return errors.New("must be at least " + failure.Param())
	default:
		return errors.New("must be at most " + failure.Param())
	}
}

// checkHeader refuses the wrong types for headers that RabbitMQ itself reads.
func checkHeader(header message.Field) error {
	switch header.Name {
	case "CC", "BCC":
		if !isArrayOf(header.Value, isCopyKey) {
			return errors.New("must be an array of routing keys, each a string of at most 255 bytes, and none a direct reply-to")
		}
	case "x-stream-filter-value":
		if _, ok := header.Value.(message.String); !ok {
			return errors.New("must be a string")
		}
	case "x-death":
		if !isArrayOf(header.Value, isDeath) {
			return errors.New("is the broker's record of dead-lettering: it must be an array of objects, each with a queue, a reason and a count")
		}
	}
	return nil
}

func isArrayOf(value message.Value, valid func(message.Value) bool) bool {
	items, ok := value.(message.Array)
	return ok && !slices.ContainsFunc(items, func(item message.Value) bool { return !valid(item) })
}

func isCopyKey(value message.Value) bool {
	key, ok := value.(message.String)
	return ok && isShortString(string(key)) && !message.IsDirectReply(string(key))
}

func isDeath(value message.Value) bool {
	death, _ := value.(message.Table)
	_, hasQueue := death.Get("queue").(message.String)
	_, hasReason := death.Get("reason").(message.String)
	_, hasCount := death.Get("count").(message.Int)
	return hasQueue && hasReason && hasCount
}
