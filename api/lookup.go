package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

const lookupPath = "/v1/messages/lookup"

// lookupRequest has one of its lists, and nil for the other.
type lookupRequest struct {
	IDs  []string `json:"ids"`
	keys []string
}

func decodeLookup(data []byte) (q lookupRequest, err error) {
	err = decodeCommand(data, func(d *objectDecoder, name []byte) (err error) {
		switch string(name) {
		case "ids":
			q.IDs, err = readStrings(d.jsonReader)
		case "idempotency_keys":
			q.keys, err = readStrings(d.jsonReader)
		default:
			d.value()
			err = errUnknown(string(name), named("ids", "idempotency_keys"))
		}
		return err
	})
	if err == nil && (q.IDs == nil) == (q.keys == nil) {
		err = fieldProblem("/ids", errors.New("is required, or else idempotency_keys, but not both"))
	}
	return q, err
}

func readStrings(r *jsonReader) (list []string, err error) {
	if json.Unmarshal(r.value(), &list) != nil || len(list) > wire.MaxLookups {
		return nil, fmt.Errorf("must be an array of at most %d strings", wire.MaxLookups)
	}
	return list, nil
}

func (s *Server) lookUpMany(r request) error {
	body := requestBody{memory: s.memory}
	defer body.release()
	if err := cmp.Or(readNoParameters(r), body.readText(r, maxCommandBytes)); err != nil {
		return err
	}
	q, err := decodeLookup(body.data)
	if err != nil {
		return err
	}
	if q.IDs != nil {
		return s.lookUpIDs(r, q.IDs)
	}

	owner, err := keysOwner(r)
	if err != nil {
		return err
	}
	if peer, err := s.keyOwner(r, owner); err != nil {
		return err
	} else if peer != nil {
		return s.forwardRead(r, &body, peer)
	}
	lookups, err := s.Spool.StatusesByKey(owner, q.keys...)
	if err != nil {
		return err
	}
	return writeJSON(r.Context, http.StatusOK, &wire.List[*wire.Status]{Messages: visible(r, lookups)})
}

// visible has nil for each message that is not known to the caller.
func visible(r request, lookups []spool.Lookup) []*wire.Status {
	statuses := make([]*wire.Status, len(lookups))
	for i := range lookups {
		if l := &lookups[i]; l.Err == nil && r.caller.Sees(l.Caller) {
			statuses[i] = new(present(&l.Status))
		}
	}
	return statuses
}

// lookUpIDs asks each replica for its own, all at once.
func (s *Server) lookUpIDs(r request, texts []string) error {
	type share struct {
		ids     []message.ID
		indexes []int
	}
	shares := map[*cluster.Peer]share{}
	for i, text := range texts {
		if id, err := message.ParseID(text); err == nil {
			peer := s.Cluster.HolderOf(id)
			shares[peer] = share{append(shares[peer].ids, id), append(shares[peer].indexes, i)}
		}
	}
	statuses := make([]*wire.Status, len(texts))
	var asking errgroup.Group
	for peer, part := range shares {
		asking.Go(func() error {
			found, err := s.askHolder(r, peer, part.ids)
			for i, st := range found {
				statuses[part.indexes[i]] = st
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	return writeJSON(r.Context, http.StatusOK, &wire.List[*wire.Status]{Messages: statuses})
}

func (s *Server) askHolder(r request, peer *cluster.Peer, ids []message.ID) ([]*wire.Status, error) {
	if peer == nil {
		lookups, err := s.Spool.Statuses(ids...)
		return visible(r, lookups), err
	}
	if cluster.Forwarded(r.Request) {
		return nil, &cluster.UnreachableError{Peer: peer.Name, Err: errForwardedTwice}
	}
	var q lookupRequest
	for _, id := range ids {
		q.IDs = append(q.IDs, id.String())
	}
	question, err := json.Marshal(&q)
	if err != nil {
		return nil, err
	}
	answer, err := s.Cluster.Ask(r.Request.Context(), peer, lookupPath, r.GetHeader("Authorization"), question)
	if err != nil {
		return nil, err
	}
	var list wire.List[*wire.Status]
	if json.Unmarshal(answer, &list) != nil || len(list.Messages) != len(ids) {
		return nil, &cluster.UnreachableError{Peer: peer.Name, Err: errors.New("its answer is not a gateway's")}
	}
	return list.Messages, nil
}
