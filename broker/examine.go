package broker

import (
	"context"
	"errors"
	"net"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.opentelemetry.io/otel/metric/noop"
)

// Stage is one step of connecting.
type Stage string

// The stages, in order. Only amqps has StageTLS.
const (
	StageDNS      Stage = "dns"
	StageTCP      Stage = "tcp"
	StageTLS      Stage = "tls"
	StageProtocol Stage = "amqp"
	StageLogin    Stage = "login"
	StageVHost    Stage = "vhost"
)

// Stages lists what it takes to connect to the address.
func (a Address) Stages() []Stage {
	if a.secure {
		return []Stage{StageDNS, StageTCP, StageTLS, StageProtocol, StageLogin, StageVHost}
	}
	return []Stage{StageDNS, StageTCP, StageProtocol, StageLogin, StageVHost}
}

// Login returns the URL's user and password.
func (a Address) Login() (user, password string) {
	uri, _ := amqp.ParseURI(a.url) // ParseAddresses has checked it
	return uri.Username, uri.Password
}

// Examine connects to one address as the gateway would. With an error, it says
// which stage failed.
func Examine(ctx context.Context, credentials Credentials, address Address) (Stage, error) {
	credentials.Addresses = []Address{address}
	pool, err := NewPool(&credentials, Options{ClientName: "spoolgate", Meter: noop.Meter{}})
	if err != nil {
		return "", err
	}
	c, err := pool.endpoints[0].open(ctx, "doctor")
	if err != nil {
		return failedStage(address, err), plain(err)
	}
	c.Close()
	return "", nil
}

func failedStage(address Address, err error) Stage {
	_, unresolved := errors.AsType[*net.DNSError](err)
	network, _ := errors.AsType[*net.OpError](err)
	refusal, _ := errors.AsType[*amqp.Error](err)
	switch {
	case unresolved:
		return StageDNS
	case network != nil && network.Op == "dial":
		return StageTCP
	case errors.Is(err, amqp.ErrVhost) || (refusal != nil && refusal.Code == amqp.NotAllowed):
		return StageVHost
	case errors.Is(err, amqp.ErrSASL) || (refusal != nil && refusal.Code == amqp.AccessRefused):
		return StageLogin
	// TLS 1.3 refuses a client's certificate only at the first read.
	case address.secure && (refusal == nil || strings.Contains(refusal.Reason, "tls:")):
		return StageTLS
	default:
		return StageProtocol
	}
}
