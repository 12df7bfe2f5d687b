package relay

import (
	"spoolgate/internal/message"
	"spoolgate/spool"
)

// holdConflicts keeps back the messages that depend on an object which could
// not be declared. The pool knows of a conflict before it yields a link, so the
// hold reaches the spool with the first window.
func (r *Relay) holdConflicts() {
	if conflicts := r.pool.Conflicts(); conflicts != r.conflicts {
		r.conflicts = conflicts
		r.checkStalls() // which reports all that is held
	}
	if len(r.conflicts.Holds) == 0 {
		return
	}
	for _, route := range r.waiting {
		if r.conflicts.Holds.Cover(route.Destination) { // claimed before a reconnect found the conflict
			r.giveBackQueue(route)
		}
	}
}

func (r *Relay) addConflicts(held map[spool.Scope]message.Reason) {
	for scope, reason := range r.conflicts.Holds {
		held[spool.Scope(scope)] = reason
	}
}
