package secure

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"spoolgate/test/rig"
)

const (
	single  = "/v1/messages"
	batch   = "/v1/messages/batch"
	lookup  = "/v1/messages/lookup"
	waiting = "?wait=60s"

	// unroutable is returned, and so becomes a dead letter. delayed stays pending.
	unroutable = `{"routing_key":"no-such-queue","body":"x"}`
	delayed    = `{"routing_key":"no-such-queue","body":"x","delay":"1h"}`
)

func hello(queue string) string { return fmt.Sprintf(`{"routing_key":%q,"body":"hello"}`, queue) }

// client calls a gateway with a set of headers.
type client struct {
	*rig.Client
	header http.Header
}

func (g gateway) anonymous() client    { return client{g.Client, http.Header{}} }
func (g gateway) as(key string) client { return g.anonymous().with("Authorization", "Bearer "+key) }

func basic(name, key string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+key))
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

// over speaks HTTPS, with a new handshake for each request.
func (c client) over(config *tls.Config) client {
	c.Client = &rig.Client{
		URL:  strings.Replace(c.URL, "http:", "https:", 1),
		HTTP: &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}, Timeout: 2 * patience},
	}
	return c
}

// try calls a route, written as "METHOD /path".
func (c client) try(t *testing.T, route, body string) (*rig.Response, error) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	return c.Do(t.Context(), rig.Request{Method: method, Path: path, Header: c.header, Body: []byte(body)})
}

// call makes a request that must be answered with code.
func (c client) call(t *testing.T, route, body string, code int) *rig.Response {
	t.Helper()
	resp, err := c.try(t, route, body)
	rig.Must(t, err)
	if resp.Code != code {
		t.Fatalf("%s %.200s answered %s, want %d", route, body, resp, code)
	}
	return resp
}

// refused makes a request that must be answered with code and a problem named name.
func (c client) refused(t *testing.T, route, body string, code int, name string) rig.Problem {
	t.Helper()
	problem := decode[rig.Problem](t, c.call(t, route, body, code))
	equal(t, "the problem's code", problem.Code, name)
	return problem
}

func (c client) accept(t *testing.T, envelope string) rig.Status {
	t.Helper()
	return decode[rig.Status](t, c.call(t, "POST "+single, envelope, http.StatusAccepted))
}

// settle publishes an envelope and returns its final status.
func (c client) settle(t *testing.T, envelope string) rig.Status {
	t.Helper()
	return decode[rig.Status](t, c.call(t, "POST "+single+waiting, envelope, http.StatusOK))
}

func (c client) finalStatus(t *testing.T, id string) rig.Status {
	t.Helper()
	return decode[rig.Status](t, c.call(t, "GET "+single+"/"+id+waiting, "", http.StatusOK))
}

// listed returns the IDs in a list or a lookup, with "null" for each unknown one.
func (c client) listed(t *testing.T, route, body string) string {
	t.Helper()
	var ids []string
	for _, status := range decode[struct{ Messages []*rig.Status }](t, c.call(t, route, body, http.StatusOK)).Messages {
		if status == nil {
			status = &rig.Status{ID: "null"}
		}
		ids = append(ids, status.ID)
	}
	return strings.Join(ids, " ")
}

func idsToLookUp(ids ...string) string {
	return string(must(json.Marshal(map[string][]string{"ids": ids})))
}

func array(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func arrayOf(count int, item string) string { return array(slices.Repeat([]string{item}, count)...) }

type overview struct {
	Replica  string
	Problems []string
	Spool    struct {
		Accepted int `json:"accepted_total"`
	}
	Brokers      []struct{ Address, State, Error string }
	SafeToRemove bool `json:"safe_to_remove"`
}

func (c client) overview(t *testing.T, replica string) overview {
	t.Helper()
	path := "/v1/overview"
	if replica != "" {
		path += "?replica=" + replica
	}
	return decode[overview](t, c.call(t, "GET "+path, "", http.StatusOK))
}

// awaitBrokers waits until the brokers' states and errors, in order, mention text.
func (c client) awaitBrokers(t *testing.T, text string) {
	t.Helper()
	rig.Eventually(t, patience, func() error { return mentions("the overview", fmt.Sprint(c.overview(t, "").Brokers), text) })
}

func decode[T any](t *testing.T, resp *rig.Response) (value T) {
	t.Helper()
	rig.Must(t, json.Unmarshal(resp.Body, &value))
	return value
}
