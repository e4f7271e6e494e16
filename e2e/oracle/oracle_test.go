package oracle

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	kubefeatures "k8s.io/kubernetes/pkg/features"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

var (
	cases   = flag.Int("cases", 5000, "how many clusters to generate")
	seed    = flag.Uint64("seed", 1, "what to generate them from")
	saveTo  = flag.String("fixtures", fixtures, "where to save shrunken failures")
	samples = flag.Bool("samples", false, "write the sample fixtures anew")
)

const (
	fixtures = "../../simulator/testdata"
	// A run ends after so many kinds of disagreement.
	mostKinds = 5
)

func TestMain(m *testing.M) {
	// Off by default. With it off the API server refuses Gt and Lt, so nothing else changes.
	utilruntime.Must(utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(kubefeatures.TaintTolerationComparisonOperators): true}))
	debug.SetGCPercent(800) // The heap is tiny, and nearly all of it garbage.
	os.Exit(m.Run())
}

func start(t *testing.T) *scheduler {
	s, err := newScheduler(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func generated(t *testing.T) iter.Seq2[int, *scenario.Scenario] {
	return func(yield func(int, *scenario.Scenario) bool) {
		var f *family
		for i := range *cases {
			var err error
			if i%familySize == 0 {
				if f, err = newFamily(*seed, i/familySize); err != nil {
					t.Fatal(err)
				}
			}
			if !yield(i, f.next()) {
				return
			}
		}
	}
}

func TestSimulatorAgreesWithScheduler(t *testing.T) {
	s, counts := start(t), newTally()
	kinds := map[string]bool{}
	for i, subject := range generated(t) {
		if err := validate(subject); err != nil {
			t.Fatalf("case %d: %v", i, err)
		}
		_, err := s.compare(subject, counts)
		found, ok := errors.AsType[*disagreement](err)
		if err != nil && !ok {
			t.Fatalf("case %d: %v", i, err)
		}
		if ok && !kinds[found.kind] {
			kinds[found.kind] = true
			small := shrink(subject, func(candidate *scenario.Scenario) bool {
				_, err := s.compare(candidate, newTally())
				again, ok := errors.AsType[*disagreement](err)
				return ok && again.kind == found.kind
			})
			t.Errorf("case %d: %v\nshrunk into %s", i, err, save(t, s, small, fmt.Sprintf("failure-%d-%d", *seed, i)))
		}
		if len(kinds) == mostKinds {
			break
		}
	}
	t.Logf("seed %d: %s", *seed, counts)
	if !t.Failed() {
		checkCoverage(t, counts)
	}
}

// checkCoverage keeps agreement from being had cheaply, by asking nothing or answering Unknown.
func checkCoverage(t *testing.T, counts *tally) {
	need := func(what string, n int) {
		if least := max(counts.cases/100, 1); n < least {
			t.Errorf("%s: %d in %d cases, want at least %d (a run needs a few thousand cases)", what, n, counts.cases, least)
		}
	}
	for _, plugin := range modelled {
		need(plugin+" passed", counts.passed[plugin])
		need(plugin+" refused alone", counts.refusedAlone[plugin])
	}
	for _, action := range []scenario.Action{scenario.Place, scenario.Unplace, scenario.Add, scenario.Close, scenario.Reopen, scenario.Remove, scenario.Rollback} {
		need(string(action), counts.steps[action])
	}
	need("placements from plans", counts.planned)
	need("refusals for nominated pods", counts.yielded)
	if counts.unknown > counts.verdicts()/20 {
		t.Errorf("%s verdicts are unknown, want at most 5%%", counts.share(counts.unknown))
	}
}

// save writes a fixture with the scheduler's verdicts, and returns its path.
func save(t *testing.T, s *scheduler, subject *scenario.Scenario, name string) string {
	fixture, heading := *subject, "# A sample of the scheduler's verdicts.\n"
	var err error
	if fixture.Steps, err = s.compare(subject, newTally()); err != nil {
		heading = fmt.Sprintf("# When this was found: %v\n", err)
	}
	text, err := render(&fixture)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(*saveTo, name+".yaml")
	if err := os.WriteFile(path, append([]byte(heading), text...), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// After a Kubernetes upgrade, this tells which saved verdicts are no longer the scheduler's.
func TestFixturesHoldTheSchedulersVerdicts(t *testing.T) {
	s := start(t)
	if *samples {
		for _, plugin := range modelled {
			save(t, s, sample(t, s, plugin), "sample-"+plugin)
		}
	}
	paths, err := filepath.Glob(fixtures + "/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var fixture scenario.Scenario
		if err := yaml.UnmarshalStrict(text, &fixture); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if _, err := s.compare(&fixture, newTally()); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// sample returns a small case in which a plugin decides both ways, without what bears on no verdict.
func sample(t *testing.T, s *scheduler, plugin string) *scenario.Scenario {
	for _, subject := range generated(t) {
		counts := newTally()
		want, err := s.compare(subject, counts)
		if err == nil && counts.verdicts() <= 18 && counts.passed[plugin] > 1 && counts.refusedAlone[plugin] > 0 && counts.steps[scenario.Place] > 0 {
			return shrink(subject, func(candidate *scenario.Scenario) bool {
				got, err := s.compare(candidate, newTally())
				return err == nil && reflect.DeepEqual(got, want)
			})
		}
	}
	t.Fatalf("no small case shows %s; try more cases", plugin)
	return nil
}
