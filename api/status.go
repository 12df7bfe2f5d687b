package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"spoolgate/internal/message"
	"spoolgate/spool"
)

type status struct {
	ID              string        `json:"id"`
	Status          message.State `json:"status"`
	Exchange        string        `json:"exchange"`
	RoutingKey      string        `json:"routing_key"`
	Attempts        int           `json:"attempts"`
	MaybeDuplicated bool          `json:"maybe_duplicated"`
	AcceptedAt      time.Time     `json:"accepted_at"`
	SettledAt       time.Time     `json:"settled_at,omitzero"`
	Reason          reason        `json:"reason,omitzero"`
}

type reason struct {
	Code     message.ReasonCode `json:"code"`
	AMQPCode int                `json:"amqp_code,omitzero"`
	Text     string             `json:"text,omitzero"`
	Hint     string             `json:"hint,omitzero"`
}

type statusList struct {
	Messages []status `json:"messages"`
}

func (s *Server) present(st *message.Status) status {
	why := st.Reason
	if st.State == message.Pending {
		if obstacle := s.Brokers.Obstacle(); obstacle.Code != "" {
			why = obstacle
		}
	}
	return status{
		ID: st.ID.String(), Status: st.State, Exchange: st.Exchange, RoutingKey: st.RoutingKey,
		Attempts: st.Attempts, MaybeDuplicated: st.MaybeDuplicated,
		AcceptedAt: st.AcceptedAt.UTC(), SettledAt: st.SettledAt.UTC(),
		Reason: reason{why.Code, why.AMQPCode, why.Text, why.Hint()},
	}
}

func (s *Server) getStatus(c *gin.Context) error {
	wait, err := readWaiting(c.Request.URL.RawQuery)
	if err != nil {
		return err
	}
	id, err := message.ParseID(c.Param("id"))
	if err != nil {
		return spool.ErrNotFound
	}
	lookups, err := s.lookUp(c, wait, id)
	if err != nil {
		return err
	}
	if lookups[0].Err != nil {
		return lookups[0].Err
	}
	found := s.present(&lookups[0].Status)
	return writeJSON(c, http.StatusOK, jsonType, &found)
}

func (s *Server) lookUp(c *gin.Context, wait waiting, ids ...message.ID) ([]spool.Lookup, error) {
	if wait.duration == 0 {
		return s.Spool.Statuses(ids...)
	}
	ctx, cancel := context.WithTimeout(c.Request.Context(), wait.duration)
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)()
	return s.Spool.Await(ctx, ids...)
}

// awaitFinal returns the statuses of accepted messages if all are final within
// the wait, and otherwise nil. No error matters: they are accepted regardless.
func (s *Server) awaitFinal(c *gin.Context, wait waiting, ids []message.ID) []status {
	if wait.duration == 0 {
		return nil
	}
	lookups, err := s.lookUp(c, wait, ids...)
	if err != nil {
		return nil
	}
	statuses := make([]status, len(lookups))
	for i := range lookups {
		if lookups[i].Err != nil || lookups[i].State == message.Pending {
			return nil
		}
		statuses[i] = s.present(&lookups[i].Status)
	}
	return statuses
}
