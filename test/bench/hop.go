package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"spoolgate/test/rig"
)

// toOwner is the control for throughPeer: the same two replicas, with the load on the keys' owner.
func (t *trial) toOwner(ctx context.Context) (sample, error) {
	return t.withReplicas(ctx, func(owner, _ *gateway) (sample, error) {
		l, err := t.loadFor(ctx, owner)
		if err != nil {
			return nil, err
		}
		return t.deliverLoad(ctx, owner, l)
	})
}

// throughPeer sends keyed messages to a replica that has to forward them all.
func (t *trial) throughPeer(ctx context.Context) (sample, error) {
	return t.withReplicas(ctx, func(owner, peer *gateway) (s sample, err error) {
		l, err := t.loadFor(ctx, peer)
		if err != nil {
			return nil, err
		}
		used, err := metered(peer.PID(), func() (err error) {
			s, err = t.deliverLoad(ctx, owner, l)
			return err
		})
		if err != nil {
			return nil, err
		}
		end, err := owner.scrape(ctx)
		s[forwarderCPU] = used.cpuSeconds * 1e6 / float64(end.accepted)
		return s, err
	})
}

func (t *trial) withReplicas(ctx context.Context, measure func(owner, peer *gateway) (sample, error)) (sample, error) {
	ownerAddress, ownerErr := rig.FreeAddress(ctx)
	peerAddress, peerErr := rig.FreeAddress(ctx)
	secret := filepath.Join(t.scratch, "secret")
	if err := errors.Join(ownerErr, peerErr, os.WriteFile(secret, []byte(rand.Text()), 0o600)); err != nil {
		return nil, err
	}
	replica := func(name, address string) rig.Options {
		opts := t.options()
		opts.Bare, opts.Args = true, []string{
			"--listen", address, "--amqp-urls", t.node.URL(), "--spool-dir", filepath.Join(t.scratch, name),
			"--cluster-name", name, "--cluster-key-owners", "owner", "--cluster-secret-file", secret,
			"--cluster-peers", fmt.Sprintf("owner=http://%s,peer=http://%s", ownerAddress, peerAddress),
		}
		return opts
	}
	return withGateway(ctx, replica("owner", ownerAddress), func(owner *gateway) (sample, error) {
		if err := owner.awaitBroker(ctx, "connected"); err != nil {
			return nil, err
		}
		return withGateway(ctx, replica("peer", peerAddress), func(peer *gateway) (sample, error) { return measure(owner, peer) })
	})
}
