package cluster

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"spoolgate/internal/message"
)

const secret = "sixteen-bytes-or-more"

// layoutOf has a replica for each letter. Nothing dials them.
func layoutOf(name, peers, owners string) Layout {
	layout := Layout{Name: name, Peers: map[string]string{}, KeyOwners: strings.Split(owners, "")}
	for peer := range strings.SplitSeq(peers, "") {
		layout.Peers[peer] = "http://" + peer + ".invalid"
	}
	return layout
}

func clusterOf(t *testing.T, layout Layout) *Cluster {
	t.Helper()
	members, err := NewMembers(layout, []byte(secret), nil)
	if err != nil {
		t.Fatal(err)
	}
	return New(members, nil, slog.New(slog.DiscardHandler))
}

// Spools hold keys where this hash put them. If this test fails, an upgrade
// would look for them elsewhere and publish duplicates: do not change the values.
func TestKeyOwnersNeverMove(t *testing.T) {
	const names = "abcdefg"
	for _, c := range []struct {
		caller, partition string
		owners            string // among the first two names, the first three, and so on
	}{
		{"", "", "acacce"},
		{"orders", "", "abcceb"},
		{"billing", "", "accdce"},
		{"orders", "tenant-1", "badddf"},
		{"orders", "tenant-2", "badddb"},
		{"orderstenant-1", "", "acabcd"},
		{"", "orders", "aaadac"},
		{"ops", "é", "aaaaad"},
		{"a", "b", "bcdcfg"},
	} {
		for i, want := range strings.Split(c.owners, "") {
			layout := layoutOf("z", names+"z", names[:i+2])
			for range 2 { // the order of the list must not matter
				slices.Reverse(layout.KeyOwners)
				if got := clusterOf(t, layout).KeyOwner(message.Owner{Caller: c.caller, Partition: c.partition}).Name; got != want {
					t.Errorf("among %v, the keys of (%q, %q) are on %s, want %s", layout.KeyOwners, c.caller, c.partition, got, want)
				}
			}
		}
	}
}

func TestIDsKeepNamingTheirReplica(t *testing.T) {
	c := clusterOf(t, layoutOf("a", "abc", "a"))
	for want, prefix := range map[string]string{
		"b": "3e23e816",
		"c": "2e7d2c03",
	} {
		id, err := message.ParseID(prefix + "-0000-4000-8000-000000000001")
		if peer := c.HolderOf(id); err != nil || peer == nil || peer.Name != want {
			t.Errorf("the holder of %s is %v (%v), want %s", id, peer, err, want)
		}
	}
}

func TestNewMembersRefusesBadLayouts(t *testing.T) {
	changed := func(change func(*Layout)) Layout {
		layout := layoutOf("a", "ab", "a")
		change(&layout)
		return layout
	}
	for _, c := range []struct {
		layout      Layout
		secret, why string
	}{
		{layoutOf("a", "bc", "b"), secret, "must list this replica"},
		{layoutOf("a", "ab", "c"), secret, "is not in cluster.peers"},
		{layoutOf("a", "ab", ""), secret, "key_owners must name"},
		{layoutOf("a", "ab", "aa"), secret, "each once"},
		{layoutOf("a", "ab", "a"), "\n", "secret_file"},
		{layoutOf("a", "ab", "a"), secret + "\nshort", "secret_file"},
		{changed(func(l *Layout) { l.Peers["b"] = "b.invalid:8080" }), secret, "must be http"},
		{changed(func(l *Layout) { l.Peers["b"] = "http://b.invalid/path" }), secret, "must be http"},
		{changed(func(l *Layout) { l.Peers["b"] = "http://user:password@b.invalid" }), secret, "must be http"},
		{changed(func(l *Layout) { l.Heirs = map[string]string{"b": "a"} }), secret, "must have left"},
		{changed(func(l *Layout) { l.Heirs = map[string]string{"c": "d"} }), secret, "must be in it"},
	} {
		if _, err := NewMembers(c.layout, []byte(c.secret), nil); err == nil || !strings.Contains(err.Error(), c.why) {
			t.Errorf("%+v gave the error %v, want %q", c.layout, err, c.why)
		}
	}
}

func TestSilentPeerIsHeldToItsLastAnswer(t *testing.T) {
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := clusterOf(t, layoutOf("b", "ab", "b")).Verify(w, r); err != nil {
			t.Error(err)
		}
		_, _ = io.WriteString(w, `{"key_owners":"b"}`)
	}))
	defer peer.Close()
	layout := layoutOf("a", "ab", "a")
	layout.Peers["b"] = peer.URL
	c := clusterOf(t, layout)

	c.compare(t.Context())
	peer.Close()
	if c.compare(t.Context()); c.peerTrouble.Load() == nil {
		t.Error("the disagreement was forgotten when the peer fell silent")
	}
	c.Reload(clusterOf(t, layoutOf("a", "a", "a")).members.Load())
	if c.compare(t.Context()); c.peerTrouble.Load() != nil {
		t.Error("the disagreement outlasted the peer's removal")
	}
}
