//go:build external

package deploy

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"spoolgate/test/rig"
)

// kubectl prepares a command for the test's own API server.
type kubectl func(input string, args ...string) *exec.Cmd

func startAPIServer(t *testing.T) kubectl {
	t.Helper()
	dir, token := t.TempDir(), rand.Text()
	store, storePeer, address := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t)
	background(t, program(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", storePeer, "--initial-advertise-peer-urls", storePeer, "--initial-cluster", "default="+storePeer))

	cert, key := selfSigned(t)
	ip, port, _ := net.SplitHostPort(address)
	server := background(t, program(t, "kube-apiserver", "--etcd-servers", store,
		"--bind-address", ip, "--advertise-address", ip, "--secure-port", port, "--tls-cert-file", cert, "--tls-private-key-file", key,
		"--token-auth-file", write(t, filepath.Join(dir, "tokens"), token+",admin,1,system:masters\n"),
		"--service-account-issuer", "https://"+address, "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--service-cluster-ip-range", "10.0.0.0/24", "--endpoint-reconciler-type", "none",
		// No controller runs that would make the default service account.
		"--disable-admission-plugins", "ServiceAccount"))

	connection := []string{
		"--kubeconfig", write(t, filepath.Join(dir, "kubeconfig"), ""), "--cache-dir", filepath.Join(dir, "cache"),
		"--server", "https://" + address, "--certificate-authority", cert, "--token", token, "--warnings-as-errors",
	}
	call := func(input string, args ...string) *exec.Cmd {
		cmd := program(t, "kubectl", append(args, connection...)...)
		cmd.Stdin = strings.NewReader(input)
		return cmd
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	rig.Must(t, server.Until(ctx, func() error { return call("", "get", "--raw", "/readyz").Run() }))
	return call
}

// podOf makes a pod as the StatefulSet's controller would. Only a pod can be
// refused by pod security; a StatefulSet gets a warning at most.
func podOf(t *testing.T, r rendered) string {
	t.Helper()
	spec := find[struct {
		Spec struct{ Template struct{ Spec map[string]any } }
	}](t, r, "StatefulSet", "spoolgate").Spec.Template.Spec
	spec["volumes"] = append(spec["volumes"].([]any),
		map[string]any{"name": "spool", "persistentVolumeClaim": map[string]string{"claimName": "spool-spoolgate-0"}})
	body, err := yaml.Marshal(map[string]any{"spec": spec})
	rig.Must(t, err)
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: spoolgate-0, namespace: spoolgate}\n%s", body)
}

func TestTheAPIServerAcceptsTheManifests(t *testing.T) {
	call := startAPIServer(t)
	tryPod := []string{"create", "--dry-run=server", "--filename", "-"}
	// Each is applied over the last, which shows that it changes no immutable field.
	for _, dir := range []string{".", "overlays/replicas", "overlays/rabbitmq-operator"} {
		r := render(t, dir)
		output(t, call(string(r), "apply", "--validate=strict", "--filename", "-"))
		output(t, call(podOf(t, r), tryPod...))
	}

	asRoot := strings.Replace(podOf(t, render(t, ".")), "runAsNonRoot: true", "runAsNonRoot: false", 1)
	if answer, _ := call(asRoot, tryPod...).CombinedOutput(); !strings.Contains(string(answer), `violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not enforce the restricted profile: %s", answer)
	}
}
