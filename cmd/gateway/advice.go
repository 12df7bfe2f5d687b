package main

import (
	"crypto/x509"
	"errors"
	"net/http"

	"spoolgate/internal/client"
)

// adviceFor names the flag or variable that mends a failure to reach a gateway, if one does.
func adviceFor(err error) string {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return "name the CA's certificate with --ca-file or GATEWAY_CA_FILE"
	}
	switch problem, ok := errors.AsType[*client.ProblemError](err); {
	case ok && problem.Status == http.StatusUnauthorized:
		return "this command takes the key from GATEWAY_KEY, or from --key-file"
	case ok && problem.Status == http.StatusBadRequest && problem.Code == "":
		return "if the gateway serves HTTPS, give --url or GATEWAY_URL an https:// address"
	default:
		return ""
	}
}
