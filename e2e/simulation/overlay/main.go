// Overlay writes edited copies of source files into a folder, with the
// overlay.json that makes go test compile them in place of the originals.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// edit replaces a text that a file has exactly once.
type edit struct{ file, old, new string }

func main() {
	log.SetFlags(0)
	goroot := flag.String("goroot", "", "what go env GOROOT prints")
	folder := flag.String("out", "", "the folder to write to")
	without := flag.String("without", "", "a safeguard to take out of the product")
	flag.Parse()
	if err := write(*goroot, *folder, *without); err != nil {
		log.Fatal(err)
	}
}

func write(goroot, folder, without string) error {
	if without != "" && removals[without] == nil {
		return fmt.Errorf("unknown safeguard %q: choose from %v", without, slices.Sorted(maps.Keys(removals)))
	}
	texts := map[string]string{}
	if err := apply(texts, filepath.Join(goroot, "src", "runtime"), repeatableRuntime); err != nil {
		return fmt.Errorf("this version of Go needs other edits in e2e/simulation/overlay: %w", err)
	}
	if err := apply(texts, ".", removals[without]); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for i, path := range slices.Sorted(maps.Keys(texts)) {
		// Under its own name, ./... would take a copy for a part of the project.
		overlay.Replace[path] = filepath.Join(folder, fmt.Sprint(i, "-", filepath.Base(path), ".txt"))
		if err := os.WriteFile(overlay.Replace[path], []byte(texts[path]), 0o644); err != nil {
			return err
		}
	}
	index, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "overlay.json"), index, 0o644)
}

// apply adds the edited files to texts, by path.
func apply(texts map[string]string, root string, edits []edit) error {
	for _, e := range edits {
		path := filepath.Join(root, e.file)
		if texts[path] == "" {
			original, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			texts[path] = string(original)
		}
		if count := strings.Count(texts[path], e.old); count != 1 {
			return fmt.Errorf("%s has %q %d times, not once", path, e.old, count)
		}
		texts[path] = strings.Replace(texts[path], e.old, e.new, 1)
	}
	return nil
}
