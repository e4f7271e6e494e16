//go:build e2e

package release

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// Everything is built from a clone, so from the last commit. The clone is gone before the binaries run.
func TestAnInstalledBinaryRunsTheDemo(t *testing.T) {
	clone, installed, unpacked := t.TempDir(), t.TempDir(), t.TempDir()
	run(t, checkout, "git", "clone", "--quiet", ".", clone)
	const version = "0.999.0"
	run(t, clone, "git", "tag", "v"+version)

	// With the release's flags, so that the dependencies are compiled once for all three builds.
	run(t, clone, "env", "GOBIN="+installed, "CGO_ENABLED=0", "go", "install", "-trimpath", "-ldflags=-s -w", "./cmd/shardscaler")
	run(t, clone, "goreleaser", "release", "--skip=publish,announce", "--config="+configForHost(t, clone))
	run(t, unpacked, "tar", "-xzf", filepath.Join(clone, "dist", "shardscaler_"+version+"_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))
	released := filepath.Join(unpacked, "shardscaler")
	checkImage(t, clone, released)
	expect.NoError(t, os.RemoveAll(clone))

	for name, binary := range map[string]string{"go install": filepath.Join(installed, "shardscaler"), "release archive": released} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := run(t, t.TempDir(), binary, "--version"); !strings.Contains(got, " v"+version+" ") {
				t.Errorf("the version is %q, want %s", got, version)
			}
			// The demo's exit code says whether every act ended as it should.
			if got := run(t, t.TempDir(), binary, "demo"); !strings.Contains(got, "Act 6 of 6") {
				t.Errorf("the demo printed:\n%s", got)
			}
		})
	}
}

// configForHost narrows the release to this platform, since each one takes minutes to compile.
func configForHost(t *testing.T, clone string) string {
	t.Helper()
	var config map[string]any
	expect.NoError(t, yaml.Unmarshal(read(t, filepath.Join(clone, ".goreleaser.yaml")), &config))
	maps.Copy(config["builds"].([]any)[0].(map[string]any), map[string]any{"goos": []string{runtime.GOOS}, "goarch": []string{runtime.GOARCH}})
	text, err := yaml.Marshal(config)
	expect.NoError(t, err)
	path := filepath.Join(t.TempDir(), "goreleaser.yaml")
	expect.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}
