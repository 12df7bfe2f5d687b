package monitoring

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"spoolgate/test/rig"
)

const root = "../.."

var binary string

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "spoolgate-monitoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = rig.Build(context.Background(), dir, rig.BuildOptions{}); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	rig.Must(t, err)
	return string(data)
}
