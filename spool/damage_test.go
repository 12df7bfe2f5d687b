package spool

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// filled returns a closed spool of three messages, and its file.
func filled(t *testing.T) (options Options, path string) {
	t.Helper()
	options = testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	accept(t, s, to("first-key", []byte("first")), to("a", bytes.Repeat([]byte("second"), 1000)), to("a", []byte("third")))
	closeAndCheck(t, s)
	return options, filepath.Join(options.Dir, fileName)
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
}

func replacing(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
}

func TestFlippedBitSpoilsOneMessage(t *testing.T) {
	options, path := filled(t)
	rewrite(t, path, replacing("second\x00third", "secone\x00third"))
	if findings, err := Check(options.Dir); err != nil || len(findings.Corrupt) != 1 {
		t.Errorf("the check found %+v (%v)", findings, err)
	}
	s, err := Open(options)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	for i, c := range claim(t, s, 3) {
		if loaded := load(t, s, c); (loaded.Corrupt != nil) != (i == 1) {
			t.Errorf("message %d: corrupt is %v", i, loaded.Corrupt)
		}
	}
}

func TestRefusalLeavesTheFileUntouched(t *testing.T) {
	zero := func(from, to int) func([]byte) []byte {
		return func(data []byte) []byte { clear(data[from:min(to, len(data))]); return data }
	}
	for name, test := range map[string]struct {
		damage func([]byte) []byte
		says   string
	}{
		"empty":          {func([]byte) []byte { return nil }, "it is empty"},
		"cut":            {func(data []byte) []byte { return data[:5*pageSize] }, "cut short"},
		"all zero":       {zero(0, 1<<30), "damaged"},
		"first header":   {zero(0, pageSize), "header page 0"},
		"second header":  {zero(pageSize, 2*pageSize), "header page 1"},
		"data pages":     {zero(2*pageSize, 1<<30), "damaged"},
		"bit in the row": {replacing("first-key", "first-kex"), "ledger block 1"},
	} {
		t.Run(name, func(t *testing.T) {
			options, path := filled(t)
			rewrite(t, path, test.damage)
			expectRefusal(t, options, test.says)
		})
	}
}

func expectRefusal(t *testing.T, options Options, says string) {
	t.Helper()
	path := filepath.Join(options.Dir, fileName)
	before, err := os.ReadFile(path)
	must(t, err)
	s, err := Open(options)
	if err == nil {
		must(t, s.Close())
	}
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("Open returned %v, want an error that says %q", err, says)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	options, path := filled(t)
	db, err := bolt.Open(path, 0, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return metaBucket.in(tx).Put(versionKey, seal(appendUint(nil, 7), 0)) }))
	must(t, db.Close())
	expectRefusal(t, options, "format version 7")
}

func TestSecondProcessIsRefused(t *testing.T) {
	options, _ := filled(t)
	open(t, options)
	expectRefusal(t, options, "another process")
}

func TestMessagesForAnotherVHostNeedAdopting(t *testing.T) {
	options, _ := filled(t)
	options.Identity.VHost = "other"
	expectRefusal(t, options, "spool.adopt")
	options.Adopt = true
	if pending := open(t, options).Stats().Pending; pending != 3 {
		t.Errorf("%d messages were adopted, want 3", pending)
	}
}
