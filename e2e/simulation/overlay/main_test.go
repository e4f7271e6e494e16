package main

import (
	"strings"
	"testing"
)

func TestEveryRemovalStillApplies(t *testing.T) {
	for name, edits := range removals {
		if err := apply(map[string]string{}, "../../..", edits); err != nil {
			t.Errorf("%s: %v; bring removals.go up to date", name, err)
		}
	}
}

func TestAnEditMustMatchOnce(t *testing.T) {
	for _, old := range []string{"no such text", "return"} {
		err := apply(map[string]string{}, ".", []edit{{"main.go", old, ""}})
		if err == nil || !strings.Contains(err.Error(), "not once") {
			t.Errorf("replacing %q: got %v", old, err)
		}
	}
}
