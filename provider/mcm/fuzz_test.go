package mcm

import (
	"strings"
	"testing"
	"time"
)

// FuzzMCMCanReadARemovalWhateverWasThere reads the annotations as MCM does. An entry
// that it drops, or that is later than the scaler's time, may cost another machine.
func FuzzMCMCanReadARemovalWhateverWasThere(f *testing.F) {
	f.Add("", "")
	f.Add("a~2000-01-01T00:00:00Z,a", "2000-01-01T00:00:00.9Z")
	f.Add(",,a~,~~, b", "2000-01-01T02:00:00+01:00")
	f.Add("a", "9999-12-31T23:59:59Z")
	f.Fuzz(func(t *testing.T, list, latest string) {
		now := time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC)
		var before, after machineDeployment
		before.Annotations = map[string]string{deletionsKey: list, scalerTimeKey: latest}
		after.Annotations = deletionAnnotations(before.Annotations, []string{"victim"}, now)

		stamp := after.Annotations[scalerTimeKey]
		at, err := time.Parse(time.RFC3339, stamp)
		if err != nil || at.Before(now) {
			t.Errorf("the time %q became %q (%v)", latest, stamp, err)
		}
		if last, err := time.Parse(time.RFC3339, latest); err == nil && last.Before(now.Add(time.Hour)) && !at.After(last) {
			t.Errorf("the time %q did not advance: %q", latest, stamp)
		}
		if got := after.Annotations[deletionsKey]; !strings.Contains(","+got+",", ",victim~"+stamp+",") {
			t.Errorf("the list %q became %q", list, got)
		}
		kept := after.deletions()
		for name := range before.deletions() {
			if name != "" && !kept[name] {
				t.Errorf("the list %q lost %q", list, name)
			}
		}
	})
}
