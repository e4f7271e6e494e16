package aws

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// A term that got lost would let other clusters' groups in.
func FuzzEveryTermOfADiscoveryFlagBecomesAFilter(f *testing.F) {
	for _, seed := range []string{"asg:tag=a,b=c", " asg:tag=a = b=c , d ", "asg:tag=a,", "asg:tag==b", "asg:tag=a=1,a=2", "mig:a", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, flag string) {
		s, err := parseSelection(nil, []string{flag})
		if err != nil {
			mentions(t, err, "--node-group-auto-discovery")
			return
		}
		want, got := map[string]bool{}, map[string]bool{}
		for term := range strings.SplitSeq(strings.SplitN(flag, "=", 2)[1], ",") {
			want[strings.TrimSpace(strings.Split(term, "=")[0])] = true
		}
		for _, filter := range s.filters {
			key, byValue := strings.CutPrefix(*filter.Name, "tag:")
			if !byValue {
				key = filter.Values[0]
			}
			got[key] = true
			if key == "" || filter.Values[0] == "" {
				t.Errorf("got filter %s for %q", *filter.Name, filter.Values)
			}
		}
		expect.Equal(t, "keys", got, want)
	})
}

func FuzzATemplateTagIsEitherStorableOrReported(f *testing.F) {
	for _, seed := range []string{"true:NoSchedule", " : NoExecute ", "a:b:NoSchedule", "100Gi", "-1", "Gi", "1e30", "1e-999999999", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		const name = "example.com/thing"
		node, all := bareNode(&group{}, machine{}, region), map[string]string{taintTags + name: value, resourceTags + name: value}
		badTaint, badAmount := applyTaintTags(node, all), addResourceTags(node.Status.Capacity, all)

		text, err := json.Marshal(node)
		expect.NoError(t, err)
		var stored corev1.Node
		expect.NoError(t, json.Unmarshal(text, &stored))
		amount, has := stored.Status.Capacity[name]
		expect.Equal(t, "has a taint", len(stored.Spec.Taints) == 1, badTaint == nil)
		expect.Equal(t, "has the resource", has, badAmount == nil)
		if thousandths := amount.MilliValue(); thousandths < 0 || thousandths < amount.Value() {
			t.Errorf("%q overflows", value)
		}
	})
}

func FuzzACloudConfigReadsTheSameFromWindows(f *testing.F) {
	const good = "[ServiceOverride \"a\"]\nService = ec2\nRegion = r\nURL = http://127.0.0.1:1\n"
	for _, seed := range []string{good, "[Global]\nZone = a ; why\n" + good, "[ServiceOverride]\nURL", "[a \"\\", "[global]\na=\"\\x\"", "[global]\na=\\", "[global]\na=b\\\nc", "[global]\na=\\n", "[global]\na=\"\\b\"", "[global]\na=\\\"", "[a \"\\n\"]", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, err := parseEndpoints(text)
		if err != nil || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		again, err := parseEndpoints("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))
		expect.NoError(t, err)
		expect.Equal(t, "endpoints", again, found)
	})
}
