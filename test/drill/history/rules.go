package history

import "slices"

// Breach names a way in which a history can fail.
type Breach string

// The breaches that [History.Check] looks for.
const (
	Lost               Breach = "accepted, but neither delivered nor kept"
	Forgotten          Breach = "no status for an ID that was issued"
	Unsettled          Breach = "still pending"
	FalseAck           Breach = "shown as acked, but in no queue"
	StatusChanged      Breach = "a final status changed"
	NeedlessDeadLetter Breach = "a dead letter without due cause"
	RefusedButArrived  Breach = "refused, but delivered"
	TornBatch          Breach = "a batch stored in part"
	Altered            Breach = "delivered with another body or ID, or to another queue"
	Unflagged          Breach = "a copy that the status does not admit"
	Duplicated         Breach = "a duplicate without due cause"
	ReusedID           Breach = "an ID issued twice"
	KeySplit           Breach = "one idempotency key under two IDs"
	OutOfOrder         Breach = "arrived after a later message of its ordering key"
	Early              Breach = "arrived before its time"
	ExpiredEarly       Breach = "expired before its ttl had run out"
	Stray              Breach = "delivered, but never sent"
	TooLittleTraffic   Breach = "too little traffic to prove anything"
)

// rule reports whether a record shows a breach. It is called once for each
// record, in the order sent, and may remember earlier ones.
type rule func(*Record) bool

func (h *History) rules(demands Demands) map[Breach]rule {
	return map[Breach]rule{
		Lost:               lost,
		Forgotten:          forgotten,
		Unsettled:          func(r *Record) bool { return r.Last().State == Pending },
		FalseAck:           falseAck,
		StatusChanged:      statusChanged,
		NeedlessDeadLetter: needlessDeadLetter,
		RefusedButArrived:  func(r *Record) bool { return r.Answer == Refused && r.delivered() },
		TornBatch:          h.tornBatch,
		Altered:            altered,
		Unflagged:          unflagged,
		Duplicated:         func(r *Record) bool { return demands.ExactlyOnce && r.mustArrive() && len(r.Deliveries) > 1 },
		ReusedID:           reusedID(),
		KeySplit:           func(r *Record) bool { return len(r.OtherIDs) > 0 },
		OutOfOrder:         h.inQueues(overtaken),
		Early:              h.inQueues(early),
		ExpiredEarly:       expiredEarly,
	}
}

func (r *Record) delivered() bool { return len(r.Deliveries) > 0 }

// accountedFor reports whether an ack may have been true.
func (r *Record) accountedFor() bool { return r.delivered() || r.Perishable }

func (r *Record) mustArrive() bool { return r.Queue != "" && len(r.MayDieOf) == 0 }

func (r *Record) everShown(state State) bool {
	return slices.ContainsFunc(r.Sightings, func(s Sighting) bool { return s.State == state })
}

func lost(r *Record) bool {
	state := r.Last().State
	return r.Answer == Accepted && !r.accountedFor() && !state.Dead() && state != Pending
}

func forgotten(r *Record) bool {
	return r.ID != "" && (len(r.Sightings) == 0 || r.everShown(Unknown))
}

func falseAck(r *Record) bool { return r.everShown(Acked) && !r.accountedFor() }

// statusChanged allows a pending status after a final one only if the two
// reads overlapped, when either may have come first.
func statusChanged(r *Record) bool {
	for _, final := range r.Sightings {
		if !final.State.Final() {
			continue
		}
		for _, other := range r.Sightings {
			if other.Status != final.Status && (other.State.Final() || other.Asked.After(final.Answered)) {
				return true
			}
		}
	}
	return false
}

func needlessDeadLetter(r *Record) bool {
	last := r.Last()
	return last.State.Dead() && !slices.Contains(r.MayDieOf, last.Reason)
}

// tornBatch judges requests in doubt, whose fate only their deliveries reveal.
func (h *History) tornBatch(r *Record) bool {
	return r.Answer == InDoubt && r.mustArrive() && !r.delivered() &&
		slices.ContainsFunc(h.recordsOf(r.Request), (*Record).delivered)
}

func altered(r *Record) bool {
	want := Delivery{ID: r.ID, Queue: r.Queue, Body: r.Body}
	return slices.ContainsFunc(r.Deliveries, func(got Delivery) bool { return got.ID == "" || got != want })
}

func expiredEarly(r *Record) bool {
	return slices.ContainsFunc(r.Sightings, func(s Sighting) bool { return s.Reason == "expired" && s.Answered.Before(r.LivesUntil) })
}

// unflagged also finds a cancelled or expired message that arrived all the same.
func unflagged(r *Record) bool {
	last := r.Last()
	admitted := 1
	if last.State.Dead() {
		admitted = 0
	}
	return len(r.Deliveries) > admitted && !last.MaybeDuplicated
}

func reusedID() rule {
	issued := map[string]bool{}
	return func(r *Record) bool {
		reused := r.ID != "" && issued[r.ID]
		issued[r.ID] = true
		return reused
	}
}
