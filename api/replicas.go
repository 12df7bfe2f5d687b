package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"spoolgate/internal/cluster"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
)

// place is how a route's replica is found.
type place int

const (
	here place = iota
	byID
	byName       // in ?replica=
	byNameSlowly // the same, for work that grows with the spool
)

// locate returns the peer that a request is for, or nil if it is for this replica.
func (s *Server) locate(r request, where place) (*cluster.Peer, error) {
	switch where {
	case byID:
		if id, err := message.ParseID(r.Param("id")); err == nil {
			return s.Cluster.HolderOf(id), nil
		}
	case byName, byNameSlowly:
		name := r.Query("replica")
		peer, known := s.Cluster.Named(name)
		if !known && (name != "" || s.Cluster.HasPeers()) {
			return nil, parameterProblem("replica", fmt.Errorf("must be one of %s", strings.Join(s.Cluster.Names(), ", ")))
		}
		return peer, nil
	case here:
	}
	return nil, nil
}

// keyOwner returns the peer that has an owner's keys, or nil if this replica does.
func (s *Server) keyOwner(r request, owner message.Owner) (*cluster.Peer, error) {
	return s.Cluster.KeyOwner(owner), s.Cluster.Agreed(r.Request)
}

// keysOwner is the scope of the request's keys.
func keysOwner(r request) (message.Owner, error) {
	owner := message.Owner{Caller: r.caller.Name, Partition: r.GetHeader("Partition-Key")}
	if !isShortString(owner.Partition) {
		return owner, parameterProblem("Partition-Key", errShortString)
	}
	return owner, nil
}

var errForwardedTwice = errors.New("another replica forwarded this request here; their cluster settings differ")

// peerTime is how long a peer has to answer, on top of any wait.
const peerTime = 10 * time.Second

// errAnswered ends the handling of a request that a peer has answered.
var errAnswered = errors.New("another replica has answered")

func (s *Server) forward(r request, peer *cluster.Peer, where place) error {
	if cluster.Forwarded(r.Request) {
		return &cluster.UnreachableError{Peer: peer.Name, Err: errForwardedTwice}
	}
	ctx := r.Request.Context()
	if where == byNameSlowly {
		takeLong(r)
	} else {
		wait, _ := scalar{text: r.Query("wait")}.duration() // the peer refuses a bad one
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(wait, wire.MaxWait)+peerTime)
		defer cancel()
		if wait > 0 && r.Request.Method == http.MethodGet {
			defer context.AfterFunc(s.serving, cancel)() // or it would hold up the shutdown
		}
	}
	err := s.Cluster.Forward(r.Writer, r.Request.WithContext(ctx), peer)
	if err != nil && s.serving.Err() != nil {
		return newProblem(codeUnavailable, "this replica is stopping; send the request again")
	}
	return cmp.Or(err, errAnswered)
}

// forwardRead forwards a request whose body has been read.
func (s *Server) forwardRead(r request, body *requestBody, peer *cluster.Peer) error {
	if body.unzipped {
		r.Request.Header.Del("Content-Encoding")
	}
	r.Request.ContentLength, r.Request.TransferEncoding = int64(len(body.data)), nil
	reader, release := body.handOver()
	defer release()
	r.Request.Body = io.NopCloser(reader)
	return s.forward(r, peer, here)
}

func (s *Server) getReplicas(r request) error {
	if err := readNoParameters(r); err != nil {
		return err
	}
	answer := wire.Replicas{Self: s.Cluster.Name()}
	for _, name := range s.Cluster.Names() {
		answer.Replicas = append(answer.Replicas, wire.Replica{Name: name, KeyOwner: s.Cluster.OwnsKeys(name)})
	}
	return writeJSON(r.Context, http.StatusOK, &answer)
}

func (s *Server) sayHello(r request) error {
	return writeJSON(r.Context, http.StatusOK, new(s.Cluster.Hello()))
}
