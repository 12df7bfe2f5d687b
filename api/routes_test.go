package api

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"spoolgate"
)

func TestRoutesAreThoseOfOpenAPI(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData(spoolgate.OpenAPI)
	if err != nil {
		t.Fatal(err)
	}
	var described, served []string
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	asDescribed := strings.NewReplacer(":id", "{id}", ":name", "{name}", "*path", "{vhost}/{name}/publish")
	for _, rt := range (&Server{Options: Options{Metrics: http.NotFoundHandler()}}).routes() {
		served = append(served, rt.method+" "+asDescribed.Replace(rt.path))
	}
	slices.Sort(described)
	slices.Sort(served)
	if !slices.Equal(described, served) {
		t.Errorf("openapi.yaml describes\n%q\nand the gateway serves\n%q", described, served)
	}
}
