package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

// smallArray is the batch of a service that sends what one transaction produced.
var smallArray = form{batch: 5, contentType: jsonType, path: batchPath, encode: asEnvelope, open: "[", separator: ",", close: "]"}

// untuned is work that the gateway was not tuned for: several callers over TLS, with bodies
// of every size, many headers and routing keys, and all features at once.
func (t *trial) untuned(ctx context.Context) (sample, error) {
	const waitEvery = 10                  // requests
	random := rand.New(rand.NewPCG(1, 2)) // every run has the same mix
	messages, bytes := make([]message, variants), 0
	for n := range messages {
		messages[n] = untunedMessage(random, n)
		bytes += len(messages[n].body)
	}
	t.size = bytes / len(messages)

	return guards{callers: 7, tls: true}.deliverLoad(ctx, t, func(server string) (load, error) {
		requests, err := t.form.requests(ctx, server, messages)
		for i := 0; i < len(requests); i += waitEvery {
			requests[i].URL.RawQuery = "wait=5s"
		}
		return load{requests: requests, connections: t.connections, duration: t.duration}, err
	})
}

func untunedMessage(random *rand.Rand, n int) message {
	chance := func(percent int) bool { return random.IntN(100) < percent }
	size := 128 + random.IntN(kib)
	switch {
	case chance(1):
		size *= 128
	case chance(10):
		size *= 8
	}

	var members strings.Builder
	fmt.Fprintf(&members, `,"properties":{"type":"OrderCreated","correlation_id":"c-%d","app_id":"shop"}`, n)
	members.WriteString(`,"headers":{"attempt":1,"score":0.5,"test":false,"tags":["a","b"],"origin":{"region":"eu","zone":2}`)
	for i := range random.IntN(25) {
		fmt.Fprintf(&members, `,"header-%d":"%x"`, i, random.Uint64())
	}
	members.WriteString("}")
	if chance(50) {
		members.WriteString(freshKey(n))
	}
	if chance(30) {
		members.WriteString(longTTL(n))
	}
	switch {
	case chance(20):
		members.WriteString(orderingKey(n))
	case chance(5):
		fmt.Fprintf(&members, `,"delay":"%dms"`, 1+random.IntN(100))
	}
	return message{exchange: fanout, routingKey: fmt.Sprint("order.", random.IntN(200)), body: document(size), members: members.String()}
}
