//go:build external

package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"spoolgate/test/rig"
)

const manifests = root + "/deploy/k8s"

// rendered is the output of kustomize.
type rendered string

func render(t *testing.T, dir string) rendered {
	t.Helper()
	return rendered(output(t, program(t, "kubectl", "kustomize", filepath.Join(manifests, dir))))
}

// find decodes the object of a kind whose name starts with prefix.
func find[T any](t *testing.T, r rendered, kind, prefix string) (object T) {
	t.Helper()
	for document := range strings.SplitSeq(string(r), "\n---\n") {
		var head struct {
			Kind     string
			Metadata struct{ Name string }
		}
		rig.Must(t, yaml.Unmarshal([]byte(document), &head))
		if head.Kind == kind && strings.HasPrefix(head.Metadata.Name, prefix) {
			rig.Must(t, yaml.Unmarshal([]byte(document), &object))
			return object
		}
	}
	t.Fatalf("there is no %s %s in:\n%s", kind, prefix, r)
	return object
}

type statefulSet struct {
	Spec struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct{ Spec podSpec }
	}
}

type podSpec struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers   []container
	Volumes      []struct {
		Name   string
		Secret struct {
			Name string `yaml:"secretName"`
		}
	}
}

type container struct {
	EnvFrom []struct {
		ConfigMap struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	Env []struct {
		Name string
		From struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Lifecycle struct {
		PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
	}
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func (c container) variables(t *testing.T, r rendered) map[string]string {
	t.Helper()
	return find[struct{ Data map[string]string }](t, r, "ConfigMap", c.EnvFrom[0].ConfigMap.Name).Data
}

func TestTheGracePeriodFitsShutdown(t *testing.T) {
	r := render(t, ".")
	pod := find[statefulSet](t, r, "StatefulSet", "spoolgate").Spec.Template.Spec
	shutdown, err := time.ParseDuration(pod.Containers[0].variables(t, r)["GATEWAY_SHUTDOWN_GRACE"])
	rig.Must(t, err)
	if needed := int(shutdown.Seconds()) + pod.Containers[0].Lifecycle.PreStop.Sleep.Seconds; pod.GraceSeconds <= needed {
		t.Errorf("the pod is killed after %d s, and may need %d s", pod.GraceSeconds, needed)
	}
}

func TestPeersCanFindADrainingPod(t *testing.T) {
	r := render(t, "overlays/replicas")
	service := find[struct {
		Spec struct {
			NotReady bool `yaml:"publishNotReadyAddresses"`
		}
	}](t, r, "Service", find[statefulSet](t, r, "StatefulSet", "spoolgate").Spec.ServiceName)
	if !service.Spec.NotReady {
		t.Error("the headless Service drops the names of unready pods")
	}
}

func TestThePrometheusOverlayHasTheCurrentAlerts(t *testing.T) {
	const component = manifests + "/components/prometheus-operator/"
	if output(t, exec.CommandContext(t.Context(), component+"rules.sh")) != read(t, component+"rules.yaml") {
		t.Error("rules.yaml is out of date; its first line says how to make it")
	}
	rules := find[struct{ Spec struct{ Groups []yaml.Node } }](t, render(t, "overlays/prometheus-operator"), "PrometheusRule", "spoolgate")
	if len(rules.Spec.Groups) == 0 {
		t.Error("the PrometheusRule has no groups")
	}
}
