package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Two replicas that disagree on the key owners would each accept the same key.
// A forwarded request shows the disagreement, but one that a replica keeps for
// itself does not, so they also ask each other.

// HelloPath is where a replica tells its peers of its key owners.
const HelloPath = "/v1/cluster/hello"

const helloInterval = time.Second

// Hello is the answer at HelloPath.
type Hello struct {
	KeyOwners string `json:"key_owners"`
	Trouble   string `json:"trouble,omitzero"`
}

// Hello describes this replica.
func (c *Cluster) Hello() Hello {
	hello := Hello{KeyOwners: c.members.Load().layout.owners()}
	if err := c.ownTrouble(); err != nil {
		hello.Trouble = err.Error()
	}
	return hello
}

// DisagreementError says why keyed work is refused.
type DisagreementError struct{ Why string }

func (e *DisagreementError) Error() string { return "keyed work is refused: " + e.Why }

// Agreed returns a *DisagreementError unless keyed work is safe to do.
func (c *Cluster) Agreed(r *http.Request) error {
	<-c.compared // for no longer than helloInterval
	if err := c.ownTrouble(); err != nil {
		return &DisagreementError{err.Error()}
	}
	if Forwarded(r) {
		if theirs, ours := r.Header.Get(ownersHeader), c.members.Load().layout.owners(); theirs != ours {
			return &DisagreementError{differ("the replica that forwarded this", theirs, ours)}
		}
	}
	if trouble := c.peerTrouble.Load(); trouble != nil {
		return &DisagreementError{*trouble}
	}
	return nil
}

func differ(who, theirs, ours string) string {
	return fmt.Sprintf("%s has cluster.key_owners [%s], and this one has [%s]", who, theirs, ours)
}

// Run compares key owners with the peers until ctx is done.
func (c *Cluster) Run(ctx context.Context) {
	defer func() { c.members.Load().transport.CloseIdleConnections() }()
	ticker := time.NewTicker(helloInterval)
	defer ticker.Stop()
	c.compare(ctx)
	close(c.compared)
	for {
		select {
		case <-ticker.C:
			c.compare(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// compare takes a silent peer to stand by its last answer. One that has never
// answered counts as agreeing, or no replica could start without the others.
func (c *Cluster) compare(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, helloInterval)
	defer cancel()
	m := c.members.Load()
	names := slices.Sorted(maps.Keys(m.peers))
	troubles := make([]string, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			var hello Hello
			switch answer, err := c.Ask(ctx, m.peers[name], HelloPath, "", nil); {
			case err != nil || json.Unmarshal(answer, &hello) != nil:
				troubles[i] = c.heard[name]
			case hello.KeyOwners != m.layout.owners():
				troubles[i] = differ("replica "+name, hello.KeyOwners, m.layout.owners())
			case hello.Trouble != "":
				troubles[i] = "on replica " + name + ", " + hello.Trouble
			}
		})
	}
	asking.Wait()
	c.heard = make(map[string]string, len(names))
	for i, name := range names {
		c.heard[name] = troubles[i]
	}

	var trouble *string
	if i := slices.IndexFunc(troubles, func(t string) bool { return t != "" }); i >= 0 {
		trouble = &troubles[i]
	}
	if old := c.peerTrouble.Swap(trouble); trouble != nil && (old == nil || *old != *trouble) {
		c.logger.Error("keyed work is refused", "error", *trouble)
	}
}
