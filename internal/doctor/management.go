package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spoolgate/broker"
)

const requestTimeout = 30 * time.Second

// management reads RabbitMQ's HTTP API.
type management struct {
	base   *url.URL
	login  *url.Userinfo
	client *http.Client
}

func newManagement(options Options, address broker.Address) (*management, error) {
	host, _, _ := net.SplitHostPort(address.String())
	base := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, "15672")}
	if address.Secure() { // the password must not go in the clear here either
		base = &url.URL{Scheme: "https", Host: net.JoinHostPort(host, "15671")}
	}
	if options.ManagementURL != "" {
		var err error
		if base, err = url.Parse(options.ManagementURL); err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
			return nil, errors.New("the management URL must be of the form http[s]://[user:password@]host:port")
		}
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/api")
	m := &management{base: base, login: base.User, client: &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			TLSClientConfig: options.Broker.TLS.Clone(),
			DialContext:     (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		},
	}}
	if base.User = nil; m.login == nil {
		m.login = url.UserPassword(address.Login())
	}
	return m, nil
}

func get[T any](ctx context.Context, m *management, path string, answer *T) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.base.String()+"/api/"+path, nil)
	if err != nil {
		return err
	}
	password, _ := m.login.Password()
	request.SetBasicAuth(m.login.Username(), password)
	response, err := m.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/api/%s answered %s", path, response.Status)
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("/api/%s: %w", path, err)
	}
	return nil
}

// options are an object's arguments, or its policy's definition.
type options map[string]json.RawMessage

// UnmarshalJSON implements json.Unmarshaler.
func (o *options) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" { // how Erlang writes an empty table
		return nil
	}
	return json.Unmarshal(data, (*map[string]json.RawMessage)(o))
}

// option returns false if there is none of that name and type.
func option[T any](o options, name string) (value T, ok bool) {
	ok = json.Unmarshal(o[name], &value) == nil
	return value, ok
}

// quantity is a number, or zero where the API writes a word such as "unknown".
type quantity uint64

// UnmarshalJSON implements json.Unmarshaler.
func (q *quantity) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, (*uint64)(q))
	return nil
}

type exchange struct {
	Name       string  `json:"name"`
	Durable    bool    `json:"durable"`
	AutoDelete bool    `json:"auto_delete"`
	Arguments  options `json:"arguments"`
	Policy     string  `json:"policy"`
}

type policy struct {
	Name       string  `json:"name"`
	Definition options `json:"definition"`
}

type queue struct {
	Name       string   `json:"name"`
	Type       string   `json:"type"`
	Durable    bool     `json:"durable"`
	AutoDelete bool     `json:"auto_delete"`
	Exclusive  bool     `json:"exclusive"`
	Arguments  options  `json:"arguments"`
	Policy     options  `json:"effective_policy_definition"`
	Members    []string `json:"members"`
	Mirrors    []string `json:"slave_nodes"`
}

// setting reads an argument, or else the policy's key of the same meaning.
func setting[T any](q *queue, name string) (T, bool) {
	if value, ok := option[T](q.Arguments, "x-"+name); ok {
		return value, true
	}
	return option[T](q.Policy, name)
}

type binding struct {
	Source string `json:"source"`
}

type consumer struct {
	Tag         string   `json:"consumer_tag"`
	AckRequired bool     `json:"ack_required"`
	Prefetch    quantity `json:"prefetch_count"`
	Queue       struct {
		Name string `json:"name"`
	} `json:"queue"`
}

type node struct {
	Name          string   `json:"name"`
	Running       bool     `json:"running"`
	Partitions    []string `json:"partitions"`
	MemoryUsed    quantity `json:"mem_used"`
	MemoryLimit   quantity `json:"mem_limit"`
	MemoryAlarm   bool     `json:"mem_alarm"`
	DiskFree      quantity `json:"disk_free"`
	DiskFreeLimit quantity `json:"disk_free_limit"`
	DiskAlarm     bool     `json:"disk_free_alarm"`
}

type featureFlag struct {
	Name  string `json:"name"`
	State string `json:"state"`
}
