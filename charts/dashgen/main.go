// Dashgen writes the chart's Grafana dashboards. It is a module of its own, so
// that the autoscaler does not depend on Grafana's SDK. Run it with `make dashboards`.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

const folder = "../shardscaler/dashboards"

func main() {
	files, err := render()
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// render returns each file's content by its path.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, builder := range map[string]*board{"fleet.json": fleet(), "shard.json": shard()} {
		built, err := builder.Build()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		content, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[filepath.Join(folder, name)] = append(content, '\n')
	}
	return files, nil
}
