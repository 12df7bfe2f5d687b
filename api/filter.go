package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"spoolgate/internal/access"
	"spoolgate/internal/message"
)

// filter picks messages, for lists and for bulk actions.
type filter struct {
	states                       []message.State
	reasons                      []message.ReasonCode
	exchange, routingKey, caller *string
	since, until                 *time.Time
	limit                        *int64
}

// filterFields returns the filter's fields, for the T that at finds it in.
func filterFields[T any](at func(*T) *filter, states ...message.State) fields[T] {
	return fields[T]{
		"status":      sets(oneOrMoreOf(states), func(t *T) *[]message.State { return &at(t).states }),
		"reason":      sets(oneOrMoreOf(message.ReasonCodes), func(t *T) *[]message.ReasonCode { return &at(t).reasons }),
		"exchange":    sets(optional(scalar.exchange), func(t *T) **string { return &at(t).exchange }),
		"routing_key": sets(optional(scalar.string), func(t *T) **string { return &at(t).routingKey }),
		"caller":      sets(optional(scalar.string), func(t *T) **string { return &at(t).caller }),
		"since":       sets(optional(scalar.time), func(t *T) **time.Time { return &at(t).since }),
		"until":       sets(optional(scalar.time), func(t *T) **time.Time { return &at(t).until }),
		"limit":       sets(optional(scalar.positive), func(t *T) **int64 { return &at(t).limit }),
	}
}

// oneOrMoreOf reads a comma-separated list.
func oneOrMoreOf[V ~string](allowed []V) func(scalar) ([]V, error) {
	return func(v scalar) (list []V, _ error) {
		for item := range strings.SplitSeq(v.text, ",") {
			value := V(strings.TrimSpace(item))
			if !slices.Contains(allowed, value) {
				return nil, fmt.Errorf("must be one or more of %v, in a string with commas between", allowed)
			}
			if !slices.Contains(list, value) {
				list = append(list, value)
			}
		}
		return list, nil
	}
}

var errMixedList = errors.New("pending messages are a list of their own; ask for them apart from returned and failed")

// selects reports whether the filter narrows anything down.
func (f *filter) selects() bool {
	return f.states != nil || f.reasons != nil || f.since != nil || f.until != nil ||
		f.exchange != nil || f.routingKey != nil || f.caller != nil
}

func (f *filter) matches(caller *access.Caller, st *message.Status) bool {
	is := func(want *string, got string) bool { return want == nil || *want == got }
	at := st.SettledAt
	if st.State == message.Pending {
		at = st.AcceptedAt
	}
	return caller.Sees(st.Caller) &&
		is(f.exchange, st.Exchange) && is(f.routingKey, st.RoutingKey) && is(f.caller, st.Caller) &&
		(f.states == nil || slices.Contains(f.states, st.State)) &&
		(f.reasons == nil || slices.Contains(f.reasons, st.Reason.Code)) &&
		(f.since == nil || !at.Before(*f.since)) && (f.until == nil || at.Before(*f.until))
}
