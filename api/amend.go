package api

import (
	"log/slog"
	"net/http"

	"spoolgate/internal/access"
	"spoolgate/internal/message"
	"spoolgate/spool"
)

func (s *Server) getEnvelope(r request) error {
	st, err := s.target(r)
	if err != nil {
		return err
	}
	// The answer takes three copies of the body, for as long as the client takes.
	share := requestBody{memory: s.memory}
	defer share.release()
	if err := share.reserve(r.Request.Context(), 3*st.Size); err != nil {
		return err
	}
	m, err := s.Spool.Message(st.ID)
	if err != nil {
		return err
	}
	return writeJSON(r.Context, http.StatusOK, new(presentEnvelope(&m)))
}

// target returns the status of the message that a request is to act on.
func (s *Server) target(r request) (*message.Status, error) {
	if err := readNoParameters(r); err != nil {
		return nil, err
	}
	return s.ownStatus(r, 0)
}

// amend changes the message in the path, and answers with its status.
func (s *Server) amend(r request, action string, change func(*message.Status) error) error {
	st, err := s.target(r)
	if err == nil {
		err = change(st)
	}
	if err != nil {
		return err
	}
	s.audit(r, action, slog.String("id", st.ID.String()))
	if st, err = s.ownStatus(r, 0); err != nil {
		return err
	}
	return writeJSON(r.Context, http.StatusOK, new(present(st)))
}

func (s *Server) cancel(r request) error {
	return s.amend(r, "cancel", func(st *message.Status) error { return s.Spool.Cancel(st.ID) })
}

func (s *Server) discard(r request) error {
	return s.amend(r, "discard", func(st *message.Status) error { return s.Spool.Discard(st.ID) })
}

func (s *Server) replay(r request) error {
	var to spool.Reroute
	err := s.readCommand(r, func(d *objectDecoder, name []byte) error {
		if string(name) == "to" {
			readReroute(d, &to)
			return nil
		}
		return setField(d, &to, nil, name, "to")
	})
	if err != nil {
		return err
	}
	return s.amend(r, "replay", func(st *message.Status) error {
		if err := checkReplay(r.caller, st, to, func() message.Table { return s.Spool.Headers(st.ID) }); err != nil {
			return err
		}
		return s.Spool.Replay(st.ID, to.Apply(st.Destination))
	})
}

var rerouteFields = fields[spool.Reroute]{
	"exchange":    sets(optional(scalar.exchange), func(to *spool.Reroute) **string { return &to.Exchange }),
	"routing_key": sets(optional(scalar.shortString), func(to *spool.Reroute) **string { return &to.RoutingKey }),
}

func readReroute(d *objectDecoder, to *spool.Reroute) {
	d.object("/to", func(name []byte) error { return setField(d, to, rerouteFields, name) })
}

// checkReplay holds a replay to the rules of a publish.
func checkReplay(caller *access.Caller, st *message.Status, to spool.Reroute, headers func() message.Table) error {
	destination := to.Apply(st.Destination)
	if destination == (message.Destination{}) {
		return fieldProblem("/to/routing_key", errNeedsRoutingKey)
	}
	if caller.Restricted() && forbiddenField(caller, destination, headers()) != "" {
		return newProblem(codeForbidden, "message %s cannot be replayed there: %s, or one of its CC and BCC keys", st.ID, notAllowed)
	}
	return nil
}
