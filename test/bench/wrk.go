package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

//go:embed wrk.lua
var wrkScript []byte

// nonce stands in a request for as many random digits, which wrk.lua draws anew for each sending.
const nonce = "@@@@@@@@@@@@@@@@"

// A load is one run of wrk.
type load struct {
	requests    []*http.Request // all to one server; sent in turn, over and over
	connections int
	duration    time.Duration // whole seconds
	limit       int           // ends the run early after this many requests, unless 0
}

// A tally is what wrk saw. Requests that were in flight at the end are in no count.
type tally struct {
	Started  time.Time     `json:"-"`
	Answered int           `json:"answered"`
	Refused  int           `json:"refused"` // answered with 4xx or 5xx
	Broken   int           `json:"broken"`  // socket errors and timeouts
	Elapsed  time.Duration `json:"elapsed_ns"`
	P50      time.Duration `json:"p50_ns"`
	P99      time.Duration `json:"p99_ns"`
}

// run sends the load, keeping wrk's files in dir. It fails unless every request succeeded.
func (l load) run(ctx context.Context, dir string) (tally, error) {
	script, requests := filepath.Join(dir, "wrk.lua"), filepath.Join(dir, "requests")
	if err := errors.Join(os.WriteFile(script, wrkScript, 0o600), l.writeRequests(requests)); err != nil {
		return tally{}, err
	}
	// One thread outruns three cores' worth of server, and more would only take their time.
	threads := min(l.connections, max(1, runtime.NumCPU()/4))
	cmd := exec.CommandContext(ctx, "wrk",
		"--threads", strconv.Itoa(threads),
		"--connections", strconv.Itoa(l.connections),
		"--duration", strconv.Itoa(int(l.duration.Seconds())),
		"--timeout", "30s",
		"--script", script,
		l.requests[0].URL.Scheme+"://"+l.requests[0].URL.Host, "--", requests, strconv.Itoa(l.limit/threads), nonce)
	cmd.Stderr = os.Stderr

	t, err := watchWrk(cmd)
	switch {
	case err != nil:
		return t, fmt.Errorf("wrk: %w", err)
	case t.Answered == 0 || t.Refused > 0 || t.Broken > 0:
		return t, fmt.Errorf("wrk: %d answers, %d of them errors, and %d socket errors or timeouts",
			t.Answered, t.Refused, t.Broken)
	}
	return t, nil
}

// writeRequests stores the requests in the form that wrk.lua reads.
func (l load) writeRequests(path string) error {
	var file, wire bytes.Buffer
	for _, request := range l.requests {
		wire.Reset()
		if err := request.Write(&wire); err != nil {
			return err
		}
		fmt.Fprintf(&file, "%d\n%s", wire.Len(), wire.Bytes())
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}

// watchWrk runs cmd and acts on the lines that wrk.lua prints.
func watchWrk(cmd *exec.Cmd) (tally, error) {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return tally{}, err
	}
	t := tally{Started: time.Now()}
	if err := cmd.Start(); err != nil {
		return t, err
	}
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case string(line) == "limit":
			_ = cmd.Process.Signal(os.Interrupt) // fails only if wrk has already ended
		case bytes.HasPrefix(line, []byte("{")):
			err = json.Unmarshal(line, &t)
		}
	}
	return t, errors.Join(err, lines.Err(), cmd.Wait())
}
