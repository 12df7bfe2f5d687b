package api

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

func (s *Server) publishEnvelope(r request) error {
	wait, err := readWaiting(r.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	return s.publishOne(r, form{read: (*requestBody).readJSON, decode: decodeEnvelope}, wait)
}

func (s *Server) publishRaw(r request) error {
	raw, err := decodeRaw(r.Request)
	if err != nil {
		return err
	}
	return s.publishOne(r, form{read: (*requestBody).readMessage, decode: raw.emitWith}, raw.waiting)
}

func (s *Server) publishOne(r request, f form, wait waiting) error {
	receipts, err := s.accept(r, f)
	if err != nil {
		return err
	}
	r.Writer.Header()["Location"] = []string{"/v1/messages/" + receipts[0].ID.String()}
	if statuses := s.awaitFinal(r, wait.duration, receipts); statuses != nil {
		return writeJSON(r.Context, wait.httpStatus(statuses), &statuses[0])
	}
	writeBody(r.Context, http.StatusAccepted, jsonType, append(appendReceipt(make([]byte, 0, receiptSize), receipts[0]), '\n'))
	return nil
}

func (s *Server) publishBatch(r request) error {
	wait, err := readWaiting(r.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	f := form{read: (*requestBody).readJSON, decode: decodeArray, isBatch: true}
	if strings.EqualFold(r.ContentType(), "application/x-ndjson") {
		f.decode = decodeLines
	}
	receipts, err := s.accept(r, f)
	if err != nil {
		return err
	}
	if statuses := s.awaitFinal(r, wait.duration, receipts); statuses != nil {
		return writeJSON(r.Context, wait.httpStatus(statuses), &wire.List[wire.Status]{Messages: statuses})
	}
	body := append(make([]byte, 0, (len(receipts)+1)*receiptSize), `{"messages":[`...)
	for _, receipt := range receipts {
		body = append(appendReceipt(body, receipt), ',')
	}
	writeBody(r.Context, http.StatusAccepted, jsonType, append(body[:len(body)-1], "]}\n"...))
	return nil
}

const receiptSize = len(`{"id":"00000000-0000-0000-0000-000000000000","status":"pending"},`)

// appendReceipt writes JSON by hand, since every message has one and none of
// it needs escaping.
func appendReceipt(buf []byte, receipt spool.Receipt) []byte {
	buf = append(append(buf, `{"id":"`...), receipt.ID.String()...)
	buf = append(append(buf, `","status":"`...), receipt.State...)
	if receipt.Duplicate {
		return append(buf, `","duplicate":true}`...)
	}
	return append(buf, `"}`...)
}

// awaitFinal returns the statuses of accepted messages if all are final within
// the wait, and otherwise nil. No error matters: they are accepted regardless.
func (s *Server) awaitFinal(r request, wait time.Duration, receipts []spool.Receipt) []wire.Status {
	beyondOne := int64(len(receipts) - 1) // the connections bound the single ones
	if wait == 0 || !s.memory.awaited.TryAcquire(beyondOne) {
		return nil
	}
	defer s.memory.awaited.Release(beyondOne)
	ids := make([]message.ID, len(receipts))
	for i := range ids {
		ids[i] = receipts[i].ID
	}
	lookups, err := s.lookUp(r, wait, ids...)
	if err != nil {
		return nil
	}
	statuses := make([]wire.Status, len(lookups))
	for i := range lookups {
		if lookups[i].Err != nil || lookups[i].State == message.Pending {
			return nil
		}
		statuses[i] = present(&lookups[i].Status)
		statuses[i].Duplicate = receipts[i].Duplicate
	}
	return statuses
}

func (w waiting) httpStatus(final []wire.Status) int {
	if w.requireAcked && slices.ContainsFunc(final, func(st wire.Status) bool { return st.Status != message.Acked }) {
		return http.StatusBadGateway
	}
	return http.StatusOK
}
