// Package spoolgate holds the files at the top of the repository that the
// gateway serves.
package spoolgate

import _ "embed"

// OpenAPI is the description of the HTTP API.
//
//go:embed openapi.yaml
var OpenAPI []byte
