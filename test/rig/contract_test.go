package rig_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"spoolgate/test/rig"
)

func TestClientHoldsResponsesAgainstOpenAPI(t *testing.T) {
	const receipt = `{"id":"5e1c07a2-91d4-8b3f-8000-00000000002a","status":"pending"}`
	tests := map[string]struct {
		path, location, body string
		code                 int
		want                 error
	}{
		"documented":         {"/v1/messages", "/x", receipt, http.StatusAccepted, nil},
		"documented batch":   {"/v1/messages/batch", "", `{"messages":[` + receipt + `]}`, http.StatusAccepted, nil},
		"escaped vhost":      {"/api/exchanges/%2F//publish", "", `{"routed":true}`, http.StatusOK, nil},
		"null in a lookup":   {"/v1/messages/lookup", "", `{"messages":[null]}`, http.StatusOK, nil},
		"undocumented route": {"/v1/other", "/x", receipt, http.StatusAccepted, rig.ErrContract},
		"undocumented code":  {"/v1/messages", "/x", receipt, http.StatusCreated, rig.ErrContract},
		"missing header":     {"/v1/messages", "", receipt, http.StatusAccepted, rig.ErrContract},
		"missing field":      {"/v1/messages", "/x", `{"status":"pending"}`, http.StatusAccepted, rig.ErrContract},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if tc.location != "" {
					w.Header().Set("Location", tc.location)
				}
				w.WriteHeader(tc.code)
				_, _ = io.WriteString(w, tc.body)
			}))
			defer server.Close()
			if _, err := rig.NewClient(server.URL).Post(t.Context(), tc.path, nil); !errors.Is(err, tc.want) {
				t.Errorf("got %v, want %v", err, tc.want)
			}
		})
	}
}
