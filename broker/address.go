package broker

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Address is a broker URL. It prints without its credentials.
type Address struct {
	url      string
	hostPort string
	vhost    string
	secure   bool
}

func (a Address) String() string { return a.hostPort }

// VHost is the virtual host that the URL names.
func (a Address) VHost() string { return a.vhost }

// Secure reports whether the URL is amqps.
func (a Address) Secure() bool { return a.secure }

// ParseAddresses reads one or more URLs that all name the same vhost.
func ParseAddresses(urls []string) ([]Address, error) {
	if len(urls) == 0 {
		return nil, errors.New("at least one URL is needed")
	}
	addresses := make([]Address, len(urls))
	for i, url := range urls {
		// The library's error would quote the password. And a password with a
		// raw "/", "?" or "#" can parse, with its start taken for the port.
		uri, err := amqp.ParseURI(url)
		_, authority, _ := strings.Cut(url, "://")
		if end := strings.IndexAny(authority, "/?#"); err != nil || (end >= 0 && strings.Contains(authority[end:], "@")) {
			return nil, fmt.Errorf("URL %d is not of the form amqp[s]://user:password@host:port/vhost; "+
				"percent-encode any of @ / ? # %% , and spaces in the password or vhost", i+1)
		}
		addresses[i] = Address{url, net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), uri.Vhost, uri.Scheme == "amqps"}
		if uri.Vhost != addresses[0].vhost {
			return nil, fmt.Errorf("URL %d names vhost %q and URL 1 names %q, but a gateway serves one vhost",
				i+1, uri.Vhost, addresses[0].vhost)
		}
	}
	return addresses, nil
}

// Hosts returns each host and port among the addresses, once.
func Hosts(addresses []Address) (hosts []string) {
	for _, a := range addresses {
		if !slices.Contains(hosts, a.hostPort) {
			hosts = append(hosts, a.hostPort)
		}
	}
	return hosts
}
