package app

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"spoolgate/api"
	"spoolgate/broker"
	"spoolgate/internal/access"
	"spoolgate/internal/cluster"
	"spoolgate/internal/config"
	"spoolgate/internal/human"
	"spoolgate/internal/subscription"
	"spoolgate/internal/topology"
)

// Setup is the settings, checked, with the files that they name read in.
type Setup struct {
	Config        *config.Config
	Broker        *broker.Credentials
	Subscriptions []subscription.Settings

	files     map[string]string // path → contents, to tell when they change
	topology  *topology.Topology
	callers   *access.Callers
	members   *cluster.Members
	serverTLS *tls.Config // nil for plain HTTP
}

// Load reads and checks everything that Run would, and starts nothing.
func Load(source *config.Source) (*Setup, error) { return load(source, nil) }

func load(source *config.Source, running *access.Callers) (s *Setup, err error) {
	s = &Setup{files: map[string]string{}}
	if s.Config, err = source.Load(); err != nil {
		return nil, err
	}
	if s.callers, err = access.New(s.Config.Access(), running); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(s.Config.Listen)
	if !api.IsLoopback(host) && s.callers.Keyless() && !s.Config.Auth.AllowAnonymous {
		return nil, fmt.Errorf("listening on %s would let anyone who can reach it publish; "+
			"add callers with keys from `gateway keygen`, or set auth.allow_anonymous if that is meant", s.Config.Listen)
	}
	if err := cmp.Or(s.loadBroker(), s.loadServerTLS(), s.loadMembers(), s.loadSubscriptions()); err != nil {
		return nil, err
	}
	if err := s.loadTopology(); err != nil {
		return nil, err
	}
	return s, nil
}

// VHost is the one that the gateway serves.
func (s *Setup) VHost() string { return s.Broker.Addresses[0].VHost() }

func (s *Setup) layout() cluster.Layout {
	c := &s.Config.Cluster
	return cluster.Layout{Name: c.Name, Peers: c.Peers, KeyOwners: c.KeyOwners, Heirs: c.Heirs}
}

// read returns nothing for a setting that names no file.
func (s *Setup) read(setting, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := human.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	s.files[path] = string(data)
	return data, nil
}

func (s *Setup) loadBroker() error {
	amqp := &s.Config.AMQP
	setting, urls := "amqp.urls", amqp.URLs
	if amqp.URLsFile != "" {
		setting = "amqp.urls_file"
		data, err := s.read(setting, amqp.URLsFile)
		if err != nil {
			return err
		}
		urls = strings.Fields(strings.ReplaceAll(string(data), ",", " "))
	}
	addresses, err := broker.ParseAddresses(urls)
	if err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	s.Broker = &broker.Credentials{Addresses: addresses}
	if amqp.TLS == (config.TLS{}) {
		return nil
	}
	if slices.ContainsFunc(addresses, func(a broker.Address) bool { return !a.Secure() }) {
		return errors.New("amqp.ca_file and amqp.cert_file are for amqps:// URLs, and one is amqp://, which would send its password in the clear")
	}
	s.Broker.TLS, err = s.clientTLS("amqp.", "amqp.ca_file", amqp.TLS)
	return err
}

func (s *Setup) loadServerTLS() error {
	files := s.Config.TLS
	if files == (config.TLS{}) {
		return nil
	}
	if files.CertFile == "" {
		return errors.New("tls.cert_file is needed for HTTPS")
	}
	loaded, err := s.clientTLS("tls.", "tls.client_ca_file", files)
	if err != nil {
		return err
	}
	s.serverTLS = &tls.Config{Certificates: loaded.Certificates, ClientCAs: loaded.RootCAs, NextProtos: []string{"http/1.1"}}
	if files.CAFile != "" {
		s.serverTLS.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return nil
}

func (s *Setup) loadMembers() error {
	c := &s.Config.Cluster
	secret, err := s.read("cluster.secret_file", c.SecretFile)
	if err != nil {
		return err
	}
	peerTLS, err := s.clientTLS("tls.", "cluster.ca_file", config.TLS{CertFile: s.Config.TLS.CertFile, KeyFile: s.Config.TLS.KeyFile, CAFile: c.CAFile})
	if err != nil {
		return err
	}
	s.members, err = cluster.NewMembers(s.layout(), secret, peerTLS)
	return err
}

// clientTLS loads whichever of a certificate and its roots are named.
func (s *Setup) clientTLS(section, caSetting string, files config.TLS) (*tls.Config, error) {
	cert, certErr := s.read(section+"cert_file", files.CertFile)
	key, keyErr := s.read(section+"key_file", files.KeyFile)
	roots, err := s.read(caSetting, files.CAFile)
	if err := cmp.Or(certErr, keyErr, err); err != nil {
		return nil, err
	}
	loaded := &tls.Config{}
	if files.CertFile != "" || files.KeyFile != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%[1]scert_file and %[1]skey_file must be a certificate and its key: %[2]w", section, err)
		}
		loaded.Certificates = []tls.Certificate{pair}
	}
	if files.CAFile != "" {
		if loaded.RootCAs = x509.NewCertPool(); !loaded.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caSetting)
		}
	}
	return loaded, nil
}
