package secure

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

var loopback = net.IPv4(127, 0, 0, 1)

// authority is a private CA.
type authority struct {
	identity
	pem string
}

// identity is a certificate and its key.
type identity struct {
	tls.Certificate
	certPEM, keyPEM string
}

// both is one file that serves as cert_file and key_file.
func (id identity) both() string { return id.certPEM + id.keyPEM }

func newAuthority() authority {
	root := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "CA " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	return authority{root, root.certPEM}
}

// issue signs a certificate that is good for servers and for clients.
func (ca authority) issue(name string, addresses ...net.IP) identity {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IPAddresses: addresses,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &ca.identity)
}

// trustedBy returns the settings of a client that trusts ca, and shows own.
func (ca authority) trustedBy(own ...identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(ca.Leaf)
	if len(own) > 0 {
		// Unlike Certificates, this shows one that the server's CAs did not sign.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own[0].Certificate, nil }
	}
	return config
}

// sign makes a self-signed certificate if issuer is nil.
func sign(template *x509.Certificate, issuer *identity) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if issuer == nil {
		issuer = &identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey))
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	return identity{must(tls.X509KeyPair(certPEM, keyPEM)), string(certPEM), string(keyPEM)}
}

// must is for calls that only a mistake in the tests can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
