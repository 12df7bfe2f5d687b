package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spoolgate/test/rig"
)

// guards are what a gateway that is exposed puts before its routes.
type guards struct {
	callers int // each has a key and a publish rule
	tls     bool
}

func (gs guards) deliver(t *trial, ctx context.Context) (sample, error) { //nolint:revive // it is a scenario's measure
	return gs.deliverLoad(ctx, t, func(server string) (load, error) { return t.publishing(ctx, t.form, server) })
}

// deliverLoad is deliver behind the guards. The callers take turns with the load's requests.
func (gs guards) deliverLoad(ctx context.Context, t *trial, loadOn func(server string) (load, error)) (sample, error) {
	// The load always carries a key, so that only the check differs.
	keys := make([]string, max(gs.callers, 1))
	for i := range keys {
		keys[i] = rand.Text() + rand.Text()
	}
	probes, err := rig.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	opts, scheme := t.options(), "http://"
	config := fmt.Sprintf("metrics: {listen: %q}\n", probes) + callersSection(keys[:gs.callers], t.queue.name)
	if gs.tls {
		pair := filepath.Join(t.scratch, "tls.pem")
		config, scheme = config+fmt.Sprintf("tls: {cert_file: %[1]q, key_file: %[1]q}\n", pair), "https://"
		err = writeKeyPair(pair)
	}
	configFile := filepath.Join(t.scratch, "gateway.yaml")
	if err := errors.Join(err, os.WriteFile(configFile, []byte(config), 0o600)); err != nil {
		return nil, err
	}
	opts.Args = []string{"--config", configFile}

	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		g.URL = "http://" + probes // the benchmark's own scrapes go round the guards
		l, err := loadOn(scheme + g.Address())
		if err := errors.Join(err, g.awaitBroker(ctx, "connected")); err != nil {
			return nil, err
		}
		for i, request := range l.requests {
			request.Header.Set("Authorization", "Bearer "+keys[i%len(keys)])
		}
		return t.deliverLoad(ctx, g, l)
	})
}

func callersSection(keys []string, queue string) string {
	if len(keys) == 0 {
		return ""
	}
	entries := make([]string, len(keys))
	for i, key := range keys {
		entries[i] = fmt.Sprintf(`{name: caller-%d, key_sha256: ["%x"], publish: [{exchange: %s, routing_key: "order.#"}, {routing_key: %s}]}`,
			i, sha256.Sum256([]byte(key)), fanout, queue)
	}
	return "callers: [" + strings.Join(entries, ", ") + "]\n"
}

// writeKeyPair writes a key and its self-signed certificate, which wrk does not verify.
func writeKeyPair(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	return errors.Join(certificateErr, privateErr, os.WriteFile(path, pair, 0o600))
}
