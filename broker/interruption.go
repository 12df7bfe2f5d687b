package broker

import (
	"errors"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/internal/message"
)

var errNoAnswer = errors.New("no answer to the AMQP handshake")

// Interruption is why a channel closed.
type Interruption struct {
	Blame Blame
	// Reason is for the message that turns out to be the cause.
	Reason message.Reason
}

// Blame says whether a message caused an Interruption.
type Blame int

const (
	// NotTheMessage is a network fault, or a broker that is shutting down.
	NotTheMessage Blame = iota
	// SomeMessage is a refusal of one of the channel's unconfirmed messages,
	// which went to no queue.
	SomeMessage
	// PerhapsAMessage is an error that closed the whole connection. Some
	// messages cause those, and so does a broker in trouble.
	PerhapsAMessage
)

func interruptionFrom(err error) *Interruption {
	e, _ := errors.AsType[*amqp.Error](err)
	if e == nil || !e.Server {
		return &Interruption{}
	}
	why := &Interruption{Blame: SomeMessage, Reason: brokerReason(message.InvalidMessage, e)}
	switch e.Code {
	case amqp.NotFound:
		why.Reason.Code = message.ExchangeNotFound
	case amqp.AccessRefused, amqp.ResourceLocked:
		why.Reason.Code = message.AccessRefused
	case amqp.PreconditionFailed, amqp.ContentTooLarge:
	case amqp.FrameError, amqp.SyntaxError, amqp.NotImplemented, amqp.InternalError:
		why.Blame = PerhapsAMessage
	default:
		why.Blame = NotTheMessage
	}
	return why
}

// brokerReason puts an error into a status.
func brokerReason(code message.ReasonCode, err error) message.Reason {
	e, _ := errors.AsType[*amqp.Error](err)
	if e == nil {
		return message.Reason{Code: code, Text: err.Error()}
	}
	// The broker cuts long texts at a byte, which may be inside a character.
	reason := message.Reason{Code: code, Text: strings.ToValidUTF8(e.Reason, "\uFFFD")}
	if e.Server || e.Code == amqp.AccessRefused { // the library labels network errors 501
		reason.AMQPCode = e.Code
	}
	return reason
}
