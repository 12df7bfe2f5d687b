package doctor

import (
	"fmt"
	"slices"
	"strings"

	"spoolgate/internal/subscription"
	"spoolgate/internal/topology"
)

func (a *audit) checkQueue(q *queue) {
	if q.Exclusive {
		return // it is meant to go with its connection
	}
	s := a.about("queue", q.Name)
	const redeclare = "Move its consumers and bindings to a new quorum queue."
	if !q.Durable {
		s.note(Serious, "queue_not_durable", "it and its messages vanish when its node restarts", redeclare)
	}
	if _, expires := setting[float64](q, "expires"); q.AutoDelete || expires {
		s.note(Warning, "queue_auto_delete", "it is deleted, with its messages, once it has no consumer", redeclare)
	}
	const safeMembers = 3
	switch {
	case q.Type == topology.Classic && len(q.Mirrors) == 0:
		s.note(Warning, "queue_unreplicated", "it is a classic queue, whose messages are on one node only", redeclare)
	case q.Type != topology.Classic && len(q.Members) < safeMembers:
		s.note(Warning, "queue_unreplicated", fmt.Sprintf("it is on %d of the %d nodes that it needs to outlive one", len(q.Members), safeMembers),
			"Run three nodes, and add members with rabbitmq-queues grow.")
	}
	if q.Type == topology.Stream {
		return
	}
	if exchange, has := setting[string](q, "dead-letter-exchange"); has {
		a.checkDeadLettering(s, q, exchange)
	} else {
		a.checkDiscarding(s, q)
	}
	ordered := slices.ContainsFunc(a.subscriptions, func(s subscription.Settings) bool { return s.Queue == q.Name && s.Ordered() })
	if single, _ := option[bool](q.Arguments, "x-single-active-consumer"); ordered && !single {
		s.note(Warning, "order_needs_single_consumer", "its subscription has order_by, which a second replica or consumer would break",
			"Declare the queue with x-single-active-consumer: true.")
	}
}

func rejectsWhenFull(q *queue) bool {
	overflow, _ := setting[string](q, "overflow")
	// A quorum queue falls back on drop-head for reject-publish-dlx.
	return overflow == "reject-publish" || (overflow == "reject-publish-dlx" && q.Type != topology.Quorum)
}

// checkDiscarding is for a queue without a dead-letter exchange.
func (a *audit) checkDiscarding(s subject, q *queue) {
	_, counted := setting[float64](q, "max-length")
	_, sized := setting[float64](q, "max-length-bytes")
	if (counted || sized) && !rejectsWhenFull(q) {
		s.note(Serious, "drop_head", "when full, it drops its oldest messages and goes on confirming new ones",
			"Set overflow to reject-publish, so that publishers keep what does not fit.")
	}
	const addDeadLettering = "Give it a dead-letter-exchange, by argument or policy."
	if _, has := setting[float64](q, "message-ttl"); has {
		s.note(Warning, "ttl_without_dead_letters", "it drops the messages that outlast its message-ttl", addDeadLettering)
	}
	if q.Type != topology.Quorum {
		return
	}
	const outOfReach = 1_000_000
	switch limit, has := deliveryLimit(q); {
	case has && limit >= 0 && limit < outOfReach:
		s.note(Serious, "delivery_limit_without_dead_letters", fmt.Sprintf("it drops a message that is requeued more than %.0f times", limit), addDeadLettering)
	case !has && !strings.HasPrefix(a.Version, "3."):
		s.note(Warning, "delivery_limit_without_dead_letters", "it drops a message that is requeued more than 20 times, RabbitMQ 4's default limit", addDeadLettering)
	}
}

// deliveryLimit is the lower of the argument's and the policy's, where a
// negative one is none.
func deliveryLimit(q *queue) (float64, bool) {
	limit, has := setting[float64](q, "delivery-limit")
	if byPolicy, ok := option[float64](q.Policy, "delivery-limit"); ok && byPolicy >= 0 && (limit < 0 || byPolicy < limit) {
		limit = byPolicy
	}
	return limit, has
}

func (a *audit) checkDeadLettering(s subject, q *queue, exchange string) {
	key, _ := setting[string](q, "dead-letter-routing-key")
	switch {
	case a.exchanges[exchange] == nil:
		s.note(Serious, "dead_letter_target_missing", fmt.Sprintf("its dead-letter exchange %q does not exist", exchange),
			"Declare that exchange, and bind a queue to it.")
	case exchange == "" && key != "" && a.queues[key] == nil:
		s.note(Serious, "dead_letter_target_missing", fmt.Sprintf("it dead-letters to queue %q, which does not exist", key), "Declare that queue.")
	}
	if strategy, _ := setting[string](q, "dead-letter-strategy"); q.Type != topology.Quorum || strategy != "at-least-once" || !rejectsWhenFull(q) {
		s.note(Warning, "dead_letters_at_most_once", "it drops a dead letter that its target cannot take at that moment",
			"Use a quorum queue with dead-letter-strategy at-least-once and overflow reject-publish.")
	}
}
