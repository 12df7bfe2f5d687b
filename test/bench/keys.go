package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"spoolgate/test/rig"
)

const (
	// variants is the number of different messages in a load whose envelopes have further members.
	variants = 1000
	// pageSize is the most statuses that one answer can hold.
	pageSize = 1000
)

func freshKey(n int) string { return fmt.Sprintf(`,"idempotency_key":"%s-%d"`, nonce, n) }

func orderingKey(n int) string { return fmt.Sprintf(`,"ordering_key":"order-%d"`, n) }

func longTTL(int) string { return `,"ttl":"1h"` }

// storedKey looks random, and can be found again.
func storedKey(n int) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strconv.Itoa(n)))) }

// withKeys returns the settings of a gateway whose spool holds the -stored flag's number
// of idempotency keys. All trials share that spool, and each adds its own keys to it.
func (t *trial) withKeys(ctx context.Context) (rig.Options, error) {
	opts := t.options()
	if t.build.keys == nil {
		b, err := t.newBacklog(ctx, opts, t.stored, func(g *gateway) (map[int]string, error) {
			return g.settle(ctx, t.stored, func(n int) message {
				// The broker acks fastest what it need not route or return.
				return message{exchange: "amq.direct", body: "0", members: fmt.Sprintf(`,"mandatory":false,"idempotency_key":%q`, storedKey(n))}
			})
		})
		if err != nil {
			return opts, fmt.Errorf("store the keys: %w", err)
		}
		t.build.keys = b
	}
	opts.SpoolDir = t.build.keys.spoolDir
	return opts, warm(filepath.Join(opts.SpoolDir, "spool.db"))
}

// warm brings a file into the page cache. Between rounds the kernel may drop it,
// and a round is too short to do more than read it back.
func warm(path string) error {
	file, err := os.Open(path)
	if err == nil {
		_, err = io.Copy(io.Discard, file)
		err = errors.Join(err, file.Close())
	}
	return err
}

// idempotent is deliver among the stored keys.
func (t *trial) idempotent(ctx context.Context) (sample, error) {
	opts, err := t.withKeys(ctx)
	if err != nil {
		return nil, err
	}
	s, err := t.deliverWith(ctx, opts)
	if err != nil {
		t.build.keys = nil // what is left pending would spoil the next trial's count
	}
	return s, err
}

func (t *trial) lookUpIDs(ctx context.Context) (sample, error) {
	return t.lookUp(ctx, "ids", func(n int) string { return t.build.keys.someIDs[n] })
}

func (t *trial) lookUpKeys(ctx context.Context) (sample, error) {
	return t.lookUp(ctx, "idempotency_keys", storedKey)
}

// lookUp measures the largest bulk lookups, of random messages among the stored keys.
func (t *trial) lookUp(ctx context.Context, by string, name func(n int) string) (sample, error) {
	const path = "/v1/messages/lookup"
	opts, err := t.withKeys(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for n := range t.build.keys.someIDs {
		names = append(names, name(n))
	}
	return withGateway(ctx, opts, func(g *gateway) (sample, error) {
		l := load{connections: t.connections, duration: t.duration}
		var body []byte
		for some := range slices.Chunk(names[:len(names)/pageSize*pageSize], pageSize) {
			if body, err = json.Marshal(map[string][]string{by: some}); err != nil {
				return nil, err
			}
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+path, bytes.NewReader(body))
			if err != nil {
				return nil, err
			}
			l.requests = append(l.requests, request)
		}
		// wrk reads no answers, and a lookup that finds nothing succeeds too.
		found, err := call[page](ctx, g, http.MethodPost, path, string(body))
		if err := errors.Join(err, found.expect(pageSize, rig.Acked)); err != nil {
			return nil, err
		}
		return t.answerMany(ctx, g.PID(), l, pageSize)
	})
}
