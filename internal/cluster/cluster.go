// Package cluster finds the replica that a request belongs to, and forwards it
// there. Replicas share nothing else.
package cluster

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"spoolgate/internal/message"
)

// Layout is the replicas, as the configuration states them.
type Layout struct {
	Name      string
	Peers     map[string]string // name → URL
	KeyOwners []string
	// Heirs names, for each retired replica, the one that imported its messages.
	Heirs map[string]string
}

// OwnersLabel is equal for layouts that place every key alike. It is empty if
// this replica owns them all.
func (l Layout) OwnersLabel() string {
	if len(l.KeyOwners) == 0 || slices.Equal(l.KeyOwners, []string{l.Name}) {
		return ""
	}
	return l.owners()
}

func (l Layout) owners() string { return strings.Join(slices.Sorted(slices.Values(l.KeyOwners)), ",") }

// Peer is another replica.
type Peer struct {
	Name string
	url  *url.URL
}

// Members is a checked Layout, with the credentials for reaching its peers.
type Members struct {
	layout    Layout
	peers     map[string]*Peer // without this replica
	byHash    map[message.ReplicaHash]*Peer
	keyOwners []string // sorted
	secrets   [][]byte
	transport *http.Transport
}

const minSecretBytes = 16

// NewMembers takes the secret file's contents: one secret a line, of which the
// first signs and any verifies, so that it can be rotated.
func NewMembers(layout Layout, secretFile []byte, clientTLS *tls.Config) (*Members, error) {
	m := &Members{
		layout: layout, peers: map[string]*Peer{}, byHash: map[message.ReplicaHash]*Peer{},
		keyOwners: slices.Sorted(slices.Values(layout.KeyOwners)), transport: newTransport(clientTLS),
	}
	for name, address := range layout.Peers {
		u, err := url.Parse(address)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.Trim(u.RequestURI(), "/") != "" {
			return nil, fmt.Errorf("cluster.peers: the URL of %q must be http[s]://host:port", name)
		}
		if name != layout.Name {
			m.peers[name] = &Peer{name, &url.URL{Scheme: u.Scheme, Host: u.Host}}
			m.byHash[message.HashReplica(name)] = m.peers[name]
		}
	}
	for line := range strings.Lines(string(secretFile)) {
		if secret := strings.TrimSpace(line); secret != "" {
			m.secrets = append(m.secrets, []byte(secret))
		}
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	for retired, heir := range layout.Heirs {
		m.byHash[message.HashReplica(retired)] = m.peers[heir]
	}
	return m, nil
}

func (m *Members) check() error {
	l := m.layout
	isMember := func(name string) bool { return name == l.Name || m.peers[name] != nil }
	for _, owner := range l.KeyOwners {
		if !isMember(owner) {
			return fmt.Errorf("cluster.key_owners: %q is not in cluster.peers", owner)
		}
	}
	for retired, heir := range l.Heirs {
		if isMember(retired) || !isMember(heir) {
			return fmt.Errorf("cluster.heirs: %q must have left cluster.peers, and %q must be in it", retired, heir)
		}
	}
	_, listed := l.Peers[l.Name]
	_, hashTaken := m.byHash[message.HashReplica(l.Name)]
	switch {
	case len(m.peers) == 0:
		return nil
	case !listed:
		return fmt.Errorf("cluster.peers must list this replica, %q (cluster.name), so that all have the same list", l.Name)
	case hashTaken || len(m.byHash) < len(m.peers):
		return errors.New("cluster.peers: two names have the same hash in IDs; change one")
	case len(l.KeyOwners) == 0 || len(slices.Compact(slices.Clone(m.keyOwners))) < len(m.keyOwners):
		return errors.New("cluster.key_owners must name the replicas that hold idempotency and ordering keys, each once")
	case len(m.secrets) == 0 || slices.ContainsFunc(m.secrets, func(s []byte) bool { return len(s) < minSecretBytes }):
		return fmt.Errorf("cluster.secret_file must name a file with a secret of at least %d bytes, the same on every replica", minSecretBytes)
	default:
		return nil
	}
}

// Cluster is one replica's view of the others.
type Cluster struct {
	members atomic.Pointer[Members]
	// ownTrouble says why this replica's spool cannot take keyed work.
	ownTrouble func() error
	logger     *slog.Logger

	peerTrouble atomic.Pointer[string]
	heard       map[string]string // each peer's trouble; only Run uses it
	compared    chan struct{}     // closed after the first round of hellos
}

// New returns a cluster, which must be run.
func New(members *Members, ownTrouble func() error, logger *slog.Logger) *Cluster {
	c := &Cluster{ownTrouble: ownTrouble, logger: logger, compared: make(chan struct{})}
	c.members.Store(members)
	return c
}

// Reload takes new peers and credentials. Requests under way are not disturbed.
func (c *Cluster) Reload(members *Members) { c.members.Swap(members).transport.CloseIdleConnections() }

// Name is this replica's.
func (c *Cluster) Name() string { return c.members.Load().layout.Name }

// HasPeers reports whether there are other replicas.
func (c *Cluster) HasPeers() bool { return len(c.members.Load().peers) > 0 }

// Names lists every replica, in order.
func (c *Cluster) Names() []string {
	m := c.members.Load()
	names := append(slices.Collect(maps.Keys(m.peers)), m.layout.Name)
	slices.Sort(names)
	return names
}

// OwnsKeys reports whether the named replica is one of the key owners.
func (c *Cluster) OwnsKeys(name string) bool {
	m := c.members.Load()
	return len(m.peers) == 0 || slices.Contains(m.keyOwners, name)
}

// Each of the next three returns nil where the answer is this replica.

// Named returns the replica with a name, and whether there is one.
func (c *Cluster) Named(name string) (*Peer, bool) {
	m := c.members.Load()
	return m.peers[name], m.peers[name] != nil || name == m.layout.Name
}

// HolderOf returns the replica that has a message.
func (c *Cluster) HolderOf(id message.ID) *Peer { return c.members.Load().byHash[id.Replica()] }

// KeyOwner returns the replica that has an owner's keys. Stored keys depend on
// this hash, so it can never change.
func (c *Cluster) KeyOwner(owner message.Owner) *Peer {
	m := c.members.Load()
	if len(m.peers) == 0 {
		return nil
	}
	sum := sha256.Sum256([]byte(owner.Caller + "\x00" + owner.Partition))
	return m.peers[m.keyOwners[binary.BigEndian.Uint64(sum[:])%uint64(len(m.keyOwners))]]
}
