package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"spoolgate"
)

// ErrContract marks a response that openapi.yaml does not allow.
var ErrContract = errors.New("response breaks openapi.yaml")

type contract struct {
	document  *openapi3.T
	router    routers.Router
	exercised sync.Map // of *openapi3.Operation
}

var loadContract = sync.OnceValues(func() (*contract, error) {
	document, err := openapi3.NewLoader().LoadFromData(spoolgate.OpenAPI)
	if err != nil {
		return nil, fmt.Errorf("load openapi.yaml: %w", err)
	}
	// Match any address, not only the documented default.
	document.Servers = nil
	router, err := legacy.NewRouter(document) // also validates the document and its examples
	if err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	return &contract{document: document, router: router}, nil
})

func checkContract(req *http.Request, resp *Response) error {
	c, err := loadContract()
	if err != nil {
		return err
	}
	// The router would take the %2F of a vhost for a separator.
	route, pathParams, err := c.router.FindRoute(&http.Request{Method: req.Method, URL: &url.URL{Path: req.URL.EscapedPath()}})
	if err == nil {
		c.exercised.Store(route.Operation, true)
		err = openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, PathParams: pathParams, Route: route},
			Status:                 resp.Code,
			Header:                 resp.Header,
			Body:                   io.NopCloser(bytes.NewReader(resp.Body)),
			Options:                &openapi3filter.Options{IncludeResponseStatus: true},
		})
	}
	if err != nil {
		return fmt.Errorf("%w: %s %s answered %s: %w", ErrContract, req.Method, req.URL.Path, resp, err)
	}
	return nil
}

// UnexercisedRoutes lists the routes of openapi.yaml for which no client in this
// program has checked a response.
func UnexercisedRoutes() ([]string, error) {
	c, err := loadContract()
	if err != nil {
		return nil, err
	}
	var routes []string
	for path, item := range c.document.Paths.Map() {
		for method, operation := range item.Operations() {
			if _, ok := c.exercised.Load(operation); !ok {
				routes = append(routes, method+" "+path)
			}
		}
	}
	slices.Sort(routes)
	return routes, nil
}
