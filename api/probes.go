package api

import (
	"net/http"

	"spoolgate/spool"
)

func answerOK(r request) error {
	writeBody(r.Context, http.StatusOK, jsonType, []byte(`{"status":"ok"}`+"\n"))
	return nil
}

// checkReady passes over a broker outage and a full spool: that is when the
// gateway is most needed, to spool or to say why it cannot.
func (s *Server) checkReady(r request) error {
	select {
	case <-s.Spool.Done():
		return newProblem(codeUnavailable, "the spool has stopped")
	case <-s.serving.Done():
		return newProblem(codeUnavailable, "the gateway is stopping")
	default:
	}
	if s.Spool.Stats().Draining {
		return spool.ErrDraining
	}
	return answerOK(r)
}
