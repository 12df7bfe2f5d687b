package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/gin-gonic/gin"
	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

// The variables that tell a reference server or a peer what to do.
const (
	envListen = "BENCH_LISTEN"
	envBroker = "BENCH_AMQP_URL"
	envQueue  = "BENCH_QUEUE"
	envForm   = "BENCH_FORM" // for a peer only: "single" or "batch"
)

var errNotConfirmed = errors.New("the broker did not confirm a message")

// serve runs a reference server until the process is killed.
func serve(ctx context.Context, name string) error {
	switch name {
	case "http":
		return listen(bareGin())
	case "direct":
		return rig.Broker{URL: os.Getenv(envBroker)}.WithChannel(ctx, func(ch *amqp.Channel) error {
			if err := ch.Confirm(false); err != nil {
				return err
			}
			return listen(publisher{ch, os.Getenv(envQueue)})
		})
	case "consume":
		return rig.Broker{URL: os.Getenv(envBroker)}.WithChannel(ctx, func(ch *amqp.Channel) error { return consumeBare(ctx, ch) })
	default:
		return fmt.Errorf("there is no reference server %q", name)
	}
}

func listen(handler http.Handler) error {
	return http.ListenAndServe(os.Getenv(envListen), handler)
}

func bareGin() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.POST("/v1/publish", func(c *gin.Context) {
		if _, err := io.Copy(io.Discard, c.Request.Body); err != nil {
			c.Status(http.StatusBadRequest)
			return
		}
		c.Status(http.StatusAccepted)
	})
	return engine
}

// A publisher sends each request's body on one shared channel, and answers after its confirm.
type publisher struct {
	channel *amqp.Channel
	queue   string
}

func (p publisher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := p.publish(r); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

func (p publisher) publish(r *http.Request) error {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return err
	}
	confirm, err := p.channel.PublishWithDeferredConfirm("", p.queue, false, false, persistent(body))
	if err != nil {
		return err
	}
	if !confirm.Wait() {
		return errNotConfirmed
	}
	return nil
}

func persistent(body []byte) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body}
}
