//go:build external

package deploy

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const (
	adminKey = "admin-key-71c9"
	queue    = "deployed"
)

// secrets holds files by the secret's name and the key.
type secrets map[string]map[string]string

// pod is a gateway with the variables and files that a kubelet would give it.
type pod struct {
	*rig.Gateway
	container
	ports map[string]string // a port's name → the loopback address that stands for it
}

// preparePods moves mount paths into folders, and ports and pod names to the loopback.
func preparePods(t *testing.T, r rendered, binary string, stored secrets) []pod {
	t.Helper()
	set := find[statefulSet](t, r, "StatefulSet", "spoolgate").Spec
	c := set.Template.Spec.Containers[0]
	pods := make([]pod, set.Replicas)
	var names []string
	for i := range pods {
		pods[i] = pod{rig.NewStopped(t, rig.Options{Binary: binary, Bare: true}), c, map[string]string{}}
		for _, port := range c.Ports {
			pods[i].ports[port.Name] = freeAddress(t)
			names = append(names, fmt.Sprintf("spoolgate-%d.%s:%d", i, set.ServiceName, port.Number), pods[i].ports[port.Name])
		}
	}
	for i, p := range pods {
		moves := append(mount(t, set.Template.Spec, stored), names...)
		for _, port := range c.Ports {
			moves = append(moves, fmt.Sprintf("=:%d", port.Number), "="+p.ports[port.Name])
		}
		for name, value := range c.variables(t, r) {
			variable := strings.NewReplacer(moves...).Replace(name + "=" + value)
			if strings.Count(variable, "://") != strings.Count(variable, "://127.0.0.1:") {
				t.Fatalf("%s names something other than a pod's port", variable)
			}
			p.Options.Env = append(p.Options.Env, variable)
		}
		for _, variable := range c.Env {
			fields := map[string]string{"metadata.name": fmt.Sprint("spoolgate-", i)}
			p.Options.Env = append(p.Options.Env, variable.Name+"="+fields[variable.From.Field.Path])
		}
	}
	return pods
}

// mount fills a folder for each volume, and returns pairs of its path in the pod and here.
func mount(t *testing.T, spec podSpec, stored secrets) (moves []string) {
	t.Helper()
	dir := t.TempDir()
	for _, volume := range spec.Volumes {
		for key, contents := range stored[volume.Secret.Name] {
			write(t, filepath.Join(dir, volume.Name, key), contents)
		}
	}
	for _, m := range spec.Containers[0].Mounts {
		moves = append(moves, "="+m.Path, "="+filepath.Join(dir, m.Name))
	}
	return moves
}

func (p pod) start(t *testing.T, roots *x509.CertPool) {
	t.Helper()
	rig.Must(t, p.Start(t.Context()))
	p.URL, p.HTTP.Transport = "https://"+p.ports["api"], &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	for _, probe := range []probe{p.Startup, p.Liveness, p.Readiness} {
		rig.Eventually(t, patience, func() error { return p.probe(t, probe) })
	}
}

func (p pod) probe(t *testing.T, probe probe) error {
	t.Helper()
	resp, err := rig.NewClient("http://"+p.ports[probe.Get.Port]).Get(t.Context(), probe.Get.Path)
	if err == nil && !resp.Succeeded() {
		err = fmt.Errorf("%s answers %s", probe.Get.Path, resp)
	}
	return err
}

func (p pod) call(t *testing.T, key, method, path, body string, code int) *rig.Response {
	t.Helper()
	resp, err := p.Do(t.Context(), rig.Request{Method: method, Path: path, Body: []byte(body), Header: http.Header{"Authorization": {"Bearer " + key}}})
	rig.Must(t, err)
	if resp.Code != code {
		t.Fatalf("%s %s answered %s, want %d", method, path, resp, code)
	}
	return resp
}

// exercise publishes through each pod, and reads each status through the first while the rest drain.
func exercise(t *testing.T, pods []pod) {
	t.Helper()
	const publish, envelope = "/v1/messages?wait=60s&require=acked", `{"routing_key":"` + queue + `","body":""`
	var ids []string
	for _, p := range pods {
		p.call(t, "wrong", http.MethodPost, publish, envelope+"}", http.StatusUnauthorized)
		p.call(t, adminKey, http.MethodPost, publish, envelope+`,"idempotency_key":"k"}`, http.StatusOK)
		status, err := p.call(t, adminKey, http.MethodPost, publish, envelope+"}", http.StatusOK).Status()
		rig.Must(t, err)
		ids = append(ids, status.ID)
	}
	for i, p := range pods {
		pods[0].call(t, adminKey, http.MethodPost, fmt.Sprint("/v1/admin/drain?replica=spoolgate-", i), "", http.StatusOK)
		if ready, live := p.probe(t, p.Readiness), p.probe(t, p.Liveness); ready == nil || live != nil {
			t.Errorf("a draining pod's readiness is %v and its liveness %v", ready, live)
		}
		pods[0].call(t, adminKey, http.MethodGet, "/v1/messages/"+ids[i], "", http.StatusOK)
	}
}

func TestTheGatewayRunsFromTheRenderedSettings(t *testing.T) {
	binary, err := rig.Build(t.Context(), t.TempDir(), rig.BuildOptions{})
	rig.Must(t, err)
	node := rabbit.New(t, rabbit.Options{})
	broker := rig.Broker{URL: node.URL()}
	rig.Must(t, broker.DeclareQueue(t.Context(), queue, nil))

	cert, key := selfSigned(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, cert)))
	stored := secrets{
		"spoolgate": {
			"gateway.yaml":   fmt.Sprintf("callers: [{name: ops, admin: true, key_sha256: %x}]", sha256.Sum256([]byte(adminKey))),
			"amqp-urls":      node.URL(),
			"cluster-secret": "a-secret-of-the-cluster",
		},
		"spoolgate-tls":         {"tls.crt": read(t, cert), "tls.key": read(t, key), "ca.crt": read(t, cert)},
		"rabbitmq-default-user": {"connection_string": node.URL()},
	}
	for _, dir := range []string{"base", "overlays/replicas", "overlays/rabbitmq-operator"} {
		t.Run(dir, func(t *testing.T) {
			pods := preparePods(t, render(t, dir), binary, stored)
			for _, p := range pods {
				p.start(t, roots)
			}
			exercise(t, pods)
			delivered, err := broker.ConsumeAll(t.Context(), queue)
			rig.Must(t, err)
			if len(delivered) != len(pods)+1 {
				t.Errorf("%d messages arrived, want one through each of %d pods and one with the key", len(delivered), len(pods))
			}
		})
	}
}
