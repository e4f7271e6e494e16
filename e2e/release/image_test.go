//go:build e2e

package release

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// checkImage runs `make image`, and checks what a container runtime would find in the result.
func checkImage(t *testing.T, clone, released string) {
	t.Helper()
	const tag = "registry.example.com/shardscaler:test"
	dir := t.TempDir()
	run(t, clone, "make", "image", "IMAGE="+tag)
	run(t, dir, "tar", "-xf", filepath.Join(clone, "bin", "image.tar"))

	var manifests []struct {
		Config           string
		RepoTags, Layers []string
	}
	expect.NoError(t, json.Unmarshal(read(t, filepath.Join(dir, "manifest.json")), &manifests))
	manifest := manifests[0]
	var image struct {
		OS, Architecture string
		Config           struct {
			User       string
			Entrypoint []string
		}
	}
	expect.NoError(t, json.Unmarshal(read(t, filepath.Join(dir, manifest.Config)), &image))
	if manifest.RepoTags[0] != tag || len(manifest.Layers) != 1 || image.OS != "linux" || image.Architecture != runtime.GOARCH {
		t.Fatalf("the image has %+v and %+v", manifest, image)
	}
	ending := fmt.Appendf(nil, "USER %s\nENTRYPOINT %q\n", image.Config.User, image.Config.Entrypoint)
	if !bytes.HasSuffix(read(t, filepath.Join(clone, "Dockerfile")), ending) {
		t.Errorf("the Dockerfile does not end with:\n%s", ending)
	}

	run(t, dir, "tar", "-xzpf", "./"+manifest.Layers[0])
	program := filepath.Join(dir, image.Config.Entrypoint[0])
	checkRunsFromScratch(t, program)
	checkRunsFromScratch(t, filepath.Join(dir, "cluster-autoscaler"))
	if runtime.GOOS == "linux" && !bytes.Equal(read(t, program), read(t, released)) {
		t.Error("the image's binary is not the archive's")
	}
}

func checkRunsFromScratch(t *testing.T, program string) {
	t.Helper()
	info, err := os.Stat(program)
	expect.NoError(t, err)
	if info.Mode()&0o001 == 0 {
		t.Errorf("with mode %v, only root could run the program", info.Mode())
	}
	binary, err := elf.Open(program)
	expect.NoError(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program needs a dynamic linker")
	}
}
