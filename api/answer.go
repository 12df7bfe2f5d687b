package api

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Header values that every answer shares.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
)

func writeBody(c *gin.Context, status int, contentType []string, body []byte) {
	header := c.Writer.Header()
	header["Content-Type"] = contentType
	// net/http works out the length of a short answer, and chunks the others.
	// A refusal may be flushed before its handler ends.
	if len(body) > 1024 || status >= http.StatusBadRequest {
		header["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	c.Writer.WriteHeader(status)
	_, _ = c.Writer.Write(body) // a client that has left needs no answer
}

// lenient replaces bad bytes in text that an answer repeats from the request.
var lenient = jsontext.AllowInvalidUTF8(true)

func writeJSON[T any](c *gin.Context, status int, value *T) error {
	return writeJSONAs(c, status, jsonType, value)
}

func writeJSONAs[T any](c *gin.Context, status int, contentType []string, value *T) error {
	body, err := json.Marshal(value, lenient)
	if err == nil {
		writeBody(c, status, contentType, append(body, '\n'))
	}
	return err
}
