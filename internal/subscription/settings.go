package subscription

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"spoolgate/internal/message"
	"spoolgate/internal/topology"
)

// Settings describe one subscription. Zero means the default.
type Settings struct {
	Name  string
	Queue string
	// URL may hold a secret anywhere but in its host.
	URL string
	// Secrets are Standard Webhooks secrets, with white space between.
	Secrets string
	// Roots are PEM certificates, in place of the system's.
	Roots string

	Concurrency int
	Prefetch    int
	Timeout     time.Duration
	// Retry is the pause before each further attempt. If empty but not nil,
	// there are none.
	Retry   []time.Duration
	OrderBy string

	DedupeWindow *time.Duration
	DedupeHeader string
}

const (
	defaultConcurrency  = 16
	defaultTimeout      = 30 * time.Second
	defaultDedupeWindow = 10 * time.Minute
	// prefetchDepth times the timeout stays within RabbitMQ's consumer_timeout.
	prefetchDepth = 16
	// orderedPrefetch leaves room for the messages behind a key that is retrying.
	orderedPrefetch = 1024
	// maxPrefetch is the most that a quorum queue grants.
	maxPrefetch = 2000
	// maxHeld is how long retries in place may keep a message, since RabbitMQ
	// takes it back after 30 minutes and its attempts would start again.
	maxHeld  = 25 * time.Minute
	maxDelay = 30 * 24 * time.Hour

	orderByRoutingKey = "routing_key"
	orderByHeader     = "header."
)

var defaultRetry = []time.Duration{time.Second, 10 * time.Second, time.Minute, 10 * time.Minute}

// Complete fills in the defaults, and checks the result.
func Complete(all []Settings) error {
	for i := range all {
		s := &all[i]
		s.fillDefaults()
		err := s.check()
		if slices.ContainsFunc(all[:i], func(other Settings) bool { return other.Name == s.Name || other.Queue == s.Queue }) {
			err = errors.New("an earlier one has the same name or queue; for each endpoint to get every message, bind a queue for each")
		}
		if err != nil {
			return fmt.Errorf("subscriptions[%d] %q: %w", i, s.Name, err)
		}
	}
	return nil
}

func (s *Settings) fillDefaults() {
	s.Concurrency = cmp.Or(s.Concurrency, min(defaultConcurrency, cmp.Or(s.Prefetch, maxPrefetch)))
	usual := min(s.Concurrency*prefetchDepth, maxPrefetch)
	if s.Ordered() {
		usual = max(usual, orderedPrefetch)
	}
	s.Prefetch = cmp.Or(s.Prefetch, usual)
	s.Timeout = cmp.Or(s.Timeout, defaultTimeout)
	s.DedupeWindow = cmp.Or(s.DedupeWindow, new(defaultDedupeWindow))
	if s.Retry == nil {
		s.Retry = defaultRetry
	}
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func (s *Settings) check() error {
	held := s.Timeout
	for _, pause := range s.Retry {
		if pause < time.Millisecond || pause > maxDelay {
			return errors.New("each step of retry must be from 1ms to 30d")
		}
		held += pause + s.Timeout
	}
	header, byHeader := strings.CutPrefix(s.OrderBy, orderByHeader)
	switch {
	case !validName.MatchString(s.Name):
		return errors.New("name must be 1 to 64 letters, digits, dots, dashes and underscores")
	case s.Queue == "":
		return errors.New("queue is required")
	case strings.HasPrefix(s.Queue, "amq."):
		return errors.New(`queue must not begin with "amq.", since RabbitMQ would refuse the queues that are named after it`)
	case slices.ContainsFunc(s.Queues(), func(q topology.Queue) bool { return len(q.Name) > topology.MaxNameBytes }):
		return errors.New("queue is too long a name for the delay and dead-letter queues to be named after it")
	case s.Concurrency < 1 || s.Prefetch < s.Concurrency || s.Prefetch > maxPrefetch:
		return fmt.Errorf("concurrency must be from 1 to prefetch, and prefetch at most %d", maxPrefetch)
	case s.Ordered() && s.OrderBy != orderByRoutingKey && (!byHeader || header == ""):
		return errors.New("order_by must be routing_key or header.NAME")
	case s.Ordered() && held > maxHeld:
		return fmt.Errorf("with order_by, the steps of retry and a timeout for each attempt may add up to %v, not %v, "+
			"because RabbitMQ takes back a message that is held for long", maxHeld, held)
	}
	_, err := newEndpoint(s)
	return err
}

// Ordered reports whether messages with one key are pushed one at a time.
func (s *Settings) Ordered() bool { return s.OrderBy != "" }

func (s *Settings) deadLetterQueue() string { return s.Queue + ".dlq" }

// delayQueue is named for its pause, so a change to retry never conflicts with
// the queues that exist.
func (s *Settings) delayQueue(pause time.Duration) string {
	count, unit := pause.Milliseconds(), "ms"
	for _, next := range [...]struct {
		per  int64
		unit string
	}{{1000, "s"}, {60, "m"}, {60, "h"}} {
		if count%next.per != 0 {
			break
		}
		count, unit = count/next.per, next.unit
	}
	return fmt.Sprintf("%s.retry.%d%s", s.Queue, count, unit)
}

// Queues are those that the subscription declares for itself.
func (s *Settings) Queues() []topology.Queue {
	// Each peek counts as a delivery, and RabbitMQ 4 drops a message after 20.
	// Its -1 for no limit is not understood by 3.10.
	const neverReached = 1_000_000_000
	queues := []topology.Queue{topology.Queue{
		Name: s.deadLetterQueue(), Arguments: topology.Arguments{"x-delivery-limit": message.Int(neverReached)},
	}.WithDefaults()}
	if s.Ordered() {
		return queues
	}
	for _, pause := range s.Retry {
		queues = append(queues, topology.Queue{Name: s.delayQueue(pause), Arguments: topology.Arguments{
			"x-message-ttl":             message.Int(pause.Milliseconds()),
			"x-dead-letter-exchange":    message.String(""),
			"x-dead-letter-routing-key": message.String(s.Queue),
			// Without both, a message is lost if its queue cannot take it back.
			"x-dead-letter-strategy": message.String("at-least-once"),
			"x-overflow":             message.String("reject-publish"),
		}}.WithDefaults())
	}
	return queues
}
