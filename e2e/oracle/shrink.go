package oracle

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

// shrink deletes objects, steps and fields for as long as the scenario stays valid and interesting.
func shrink(s *scenario.Scenario, interesting func(*scenario.Scenario) bool) *scenario.Scenario {
	tree := convert[any](s)
	keep := func(tree any) bool {
		candidate := convert[*scenario.Scenario](tree)
		return intact(candidate) && validate(candidate) == nil && interesting(candidate)
	}
	// Going level by level spares the work on fields of objects that go anyway.
	for progress := true; progress; {
		before := tree
		for depth := range 12 {
			tree = thin(tree, depth, keep)
		}
		progress = !reflect.DeepEqual(tree, before)
	}
	return convert[*scenario.Scenario](tree)
}

// thin returns a JSON value without the members at one depth that keep can do without.
func thin(value any, depth int, keep func(any) bool) any {
	switch v := value.(type) {
	case []any:
		for i := len(v) - 1; i >= 0; i-- {
			with := func(members ...any) []any { return slices.Concat(v[:i], members, v[i+1:]) }
			if depth > 0 {
				v = with(thin(v[i], depth-1, func(member any) bool { return keep(with(member)) }))
			} else if keep(with()) {
				v = with()
			}
		}
		return v
	case map[string]any:
		v = maps.Clone(v)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			member, trial := v[key], maps.Clone(v)
			if depth > 0 {
				v[key] = thin(member, depth-1, func(member any) bool { trial[key] = member; return keep(trial) })
			} else if delete(trial, key); keep(trial) {
				delete(v, key)
			}
		}
		return v
	default:
		return value
	}
}

// intact checks what validation does not: that pods have identities and namespaces, and claims are whole.
func intact(s *scenario.Scenario) bool {
	for _, pod := range s.Pods {
		if pod.UID == "" || named(s.Namespaces, pod.Namespace) == nil {
			return false
		}
	}
	for _, set := range s.DaemonSets {
		if named(s.Namespaces, set.Namespace) == nil {
			return false
		}
	}
	return !slices.ContainsFunc(s.DeviceClaims, maimed)
}

func maimed(claim *resourcev1.ResourceClaim) bool {
	if claim.Status.Allocation == nil {
		return len(claim.Spec.Devices.Requests) == 0 || len(claim.Status.ReservedFor) > 0
	}
	users, results := claim.Status.ReservedFor, claim.Status.Allocation.Devices.Results
	return len(claim.Spec.Devices.Requests) == 0 || len(users) == 0 || users[0].Resource == "" ||
		len(results) == 0 || slices.Contains([]string{results[0].Driver, results[0].Pool, results[0].Device}, "")
}

func convert[T any](from any) (to T) {
	text, err := json.Marshal(from)
	utilruntime.Must(err)
	utilruntime.Must(json.Unmarshal(text, &to))
	return to
}

// render writes a scenario as YAML, without the empty fields that say nothing.
func render(s *scenario.Scenario) ([]byte, error) {
	tree := convert[any](s)
	want := convert[*scenario.Scenario](tree)
	for depth := range 12 {
		tree = thin(tree, depth, func(tree any) bool { return reflect.DeepEqual(convert[*scenario.Scenario](tree), want) })
	}
	return yaml.Marshal(tree)
}
