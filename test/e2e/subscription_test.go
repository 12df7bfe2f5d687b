package e2e

import (
	"net/http"
	"testing"

	"spoolgate/test/rig"
)

// The tests of subscriptions themselves are in test/consume.
func TestThereAreNoSubscriptionsUnlessConfigured(t *testing.T) {
	t.Parallel()
	g := rig.New(t, rig.Options{Binary: binary})
	for _, request := range []rig.Request{
		{Method: http.MethodGet, Path: "/v1/subscriptions/billing/dead-letters"},
		{Method: http.MethodPost, Path: "/v1/subscriptions/billing/redrive"},
	} {
		answer, err := g.Do(t.Context(), request)
		if rig.Must(t, err); answer.Code != http.StatusNotFound {
			t.Errorf("%s answered %s", request.Path, answer)
		}
	}
}
