package monitoring

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"spoolgate/test/rig"
)

const root = "../.."

var binary string

func TestMain(m *testing.M) {
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		if binary, err = rig.Build(ctx, s.Dir, rig.BuildOptions{}); err != nil {
			return err
		}
		m.Run()
		return nil
	})
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	rig.Must(t, err)
	return string(data)
}
