package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"spoolgate/test/rig"
)

const (
	deadLetters = "/v1/messages?status=returned,failed"
	// feedShare is how many times fewer dead letters the feed reads than the night has.
	feedShare = 20
)

// A page is the answer of a list or a lookup.
type page struct {
	Messages []rig.Status
	Next     string
}

func (p page) expect(count int, status string) error {
	var matching int
	for _, m := range p.Messages {
		if m.Status == status {
			matching++
		}
	}
	return within("the answer shows as "+status, matching, count, count)
}

// makeDeadLetters publishes count messages under a mistyped routing key, and sees them returned.
func (t *trial) makeDeadLetters(ctx context.Context, g *gateway, count int) (counts, error) {
	m := t.plain()
	m.routingKey = t.mistypedKey()
	if _, err := g.settle(ctx, count, always(m)); err != nil {
		return counts{}, err
	}
	now, err := g.scrape(ctx)
	return now, errors.Join(err, within("the dead letters are", now.dead, count, count))
}

func (t *trial) mistypedKey() string { return t.queue.name + "h" }

// feed follows the failure feed to its end, then measures reads of its pages.
func (t *trial) feed(ctx context.Context) (sample, error) {
	pages := t.stored / feedShare / pageSize
	return withGateway(ctx, t.options(), func(g *gateway) (sample, error) {
		if _, err := t.makeDeadLetters(ctx, g, pages*pageSize); err != nil {
			return nil, err
		}
		l := load{connections: t.connections, duration: t.duration}
		first := fmt.Sprintf("%s&wait=5s&limit=%d", deadLetters, pageSize)
		for path := first; len(l.requests) < pages; {
			p, err := call[page](ctx, g, http.MethodGet, path, "")
			request, requestErr := http.NewRequestWithContext(ctx, http.MethodGet, g.URL+path, http.NoBody)
			if err := errors.Join(err, requestErr, p.expect(pageSize, rig.Returned)); err != nil {
				return nil, err
			}
			l.requests, path = append(l.requests, request), first+"&after="+p.Next
		}
		return t.answerMany(ctx, g.PID(), l, pageSize)
	})
}
