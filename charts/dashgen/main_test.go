package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheChartsDashboardsAreCurrent(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale or missing (%v): run `make dashboards`", path, err)
		}
	}
	if present, err := os.ReadDir(folder); err != nil || len(present) != len(files) {
		t.Errorf("%s has %d files (%v), but %d are generated", folder, len(present), err, len(files))
	}
}
