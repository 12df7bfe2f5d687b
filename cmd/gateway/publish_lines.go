package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/client"
	"spoolgate/internal/wire"
)

// publishLines stops at the first line that it cannot publish, since going on
// would change the order.
func (p *publisher) publishLines(ctx context.Context, source io.Reader) error {
	return newLineReader(source, wire.MaxRequestBytes).eachBatch(p.batchSize, func(batch []line) error {
		var ndjson []byte
		for _, l := range batch {
			var err error
			if ndjson, err = p.appendEnvelope(ndjson, l); err != nil {
				return notPublished(batch, fmt.Errorf("line %d: %w", l.number, err))
			}
		}
		receipts, err := client.Retry(ctx, p.retryFor, p.retrying, func() ([]wire.Receipt, error) {
			return p.api.PublishBatch(ctx, p.partition, ndjson)
		})
		switch {
		case client.Temporary(err):
			return fmt.Errorf("%w\nstopped at line %d", err, batch[0].number)
		case err != nil:
			return notPublished(batch, nameLines(batch, err))
		default:
			return p.report(ctx, receipts)
		}
	})
}

func notPublished(batch []line, err error) error {
	return fmt.Errorf("%w\nthis run published nothing from line %d on", err, batch[0].number)
}

var errNotALine = errors.New(`must be one whole JSON object, such as {"routing_key":"demo","body":"hello"}; ` +
	`jq -c . puts each object on a line, and jq -c '.[]' each item of an array`)

// appendEnvelope gives a line the key of its number. The API's own keys for a
// batch would depend on where batches end, which differs from run to run.
func (p *publisher) appendEnvelope(ndjson []byte, l line) ([]byte, error) {
	var envelope struct {
		Key *jsontext.Value `json:"idempotency_key"`
	}
	if l.text[0] != '{' {
		return nil, errNotALine
	}
	// Repeated names and half characters are for the gateway to judge.
	asWritten := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(utf8.Valid(l.text)))
	err := json.Unmarshal(l.text, &envelope, asWritten)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errNotALine
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("is not valid JSON at column %d: %w", syntax.ByteOffset+1, syntax.Err)
	} else if err != nil {
		return nil, err
	}
	if p.key == "" || envelope.Key != nil {
		return append(append(ndjson, l.text...), '\n'), nil
	}
	const keyName = `"idempotency_key"`
	if ndjson, err = jsontext.AppendQuote(append(ndjson, "{"+keyName+":"...), p.key+":"+strconv.Itoa(l.number)); err != nil {
		return nil, err
	}
	// Marshalling the members would reformat a JSON body. They have been checked.
	members := jsontext.NewDecoder(bytes.NewBuffer(l.text), asWritten)
	for _, _ = members.ReadToken(); members.PeekKind() == '"'; {
		name, _ := members.ReadValue()
		if string(name) == keyName { // and null
			_ = members.SkipValue()
			continue
		}
		ndjson = append(append(append(ndjson, ','), name...), ':')
		value, _ := members.ReadValue()
		ndjson = append(ndjson, value...)
	}
	return append(ndjson, "}\n"...), nil
}

// nameLines restates a refusal with line numbers for its indexes in the batch.
func nameLines(batch []line, err error) error {
	problem, ok := errors.AsType[*client.ProblemError](err)
	if !ok || len(problem.Errors) == 0 {
		return err
	}
	var faults []error
	for _, fault := range problem.Errors {
		item, field, _ := strings.Cut(strings.TrimPrefix(fault.Pointer, "/"), "/")
		index, notIndex := strconv.Atoi(item)
		if notIndex != nil || index < 0 || index >= len(batch) {
			return err
		}
		text := printable(strings.TrimSpace(field + " " + fault.Detail))
		faults = append(faults, fmt.Errorf("line %d: %s", batch[index].number, text))
	}
	return errors.Join(faults...)
}
