package spool

import (
	"cmp"
	"fmt"
	"time"
)

// keysLive reports whether any idempotency or ordering key is in force.
func (t totals) keysLive(keep Retention, now millis) bool {
	return t.keyed > 0 || (t.lastKeyRested != 0 && t.lastKeyRested.add(keep.Idempotency) > now)
}

// KeyOwnersConflict returns an error while the spool has live keys that were
// placed under other key owners than Options.KeyOwners.
func (s *Spool) KeyOwnersConflict() error {
	t := &s.synced.Load().totals
	if t.keyOwners == s.options.KeyOwners || !t.keysLive(s.options.Retention, millisOf(time.Now())) {
		return nil
	}
	return fmt.Errorf("the spool has live keys from when cluster.key_owners was [%s]; put that back, "+
		"wait until they are past retention.idempotency, or set spool.adopt to risk duplicates",
		cmp.Or(t.keyOwners, s.options.Identity.Replica))
}

// adoptKeyOwners comes before a commit's own keys, which are under the new owners.
func (t *txn) adoptKeyOwners() {
	if t.totals.keyOwners != t.options.KeyOwners && (t.options.Adopt || !t.totals.keysLive(t.options.Retention, t.now)) {
		t.totals.keyOwners, t.wrote = t.options.KeyOwners, true
	}
}
