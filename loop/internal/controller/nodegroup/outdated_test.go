package nodegroup

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestWhichLabelsOfATemplateAreExpected(t *testing.T) {
	const instanceType, betaType = corev1.LabelInstanceTypeStable, corev1.LabelInstanceType
	type labels = map[string]string
	for name, test := range map[string]struct {
		labels, want labels
		varying      []string
	}{
		"ordinary": {labels: labels{"image": "v2", instanceType: "large"}, want: labels{"image": "v2", instanceType: "large"}},
		"where it runs": {labels: labels{
			corev1.LabelHostname: "h", corev1.LabelTopologyZone: "a", corev1.LabelFailureDomainBetaZone: "a", "topology.gke.io/zone": "a",
		}},
		"how it is bought":          {labels: labels{"eks.amazonaws.com/capacityType": "SPOT", "karpenter.sh/capacity-type": "spot"}},
		"guesses":                   {labels: labels{corev1.LabelArchStable: "amd64", "beta.kubernetes.io/os": "linux"}},
		"placeholders":              {labels: labels{"a": "", "b": "*", "c": "template-123"}},
		"an image named os":         {labels: labels{"os": "flatcar-2", "example.com/os": "v2"}, want: labels{"os": "flatcar-2", "example.com/os": "v2"}},
		"a beta label and its twin": {labels: labels{betaType: "large", instanceType: "large"}, want: labels{instanceType: "large"}},
		"a beta label alone":        {labels: labels{betaType: "large"}, want: labels{betaType: "large"}},
		"the provider's word":       {labels: labels{betaType: "large", "tier": "gold"}, varying: []string{instanceType, "tier"}},
	} {
		template := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "template-123", Labels: test.labels}}
		expect.Equivalent(t, name, expectedLabels(template, test.varying), test.want)
	}
}

func TestExpectedLabelsOutlastOnlyAFailureToReadTheTemplate(t *testing.T) {
	stored := &ledger.Record{Description: ledger.Description{ExpectedLabels: map[string]string{"image": "v2"}}}
	expected := func(d provider.Description) map[string]string {
		c := &Controller{ID: "g", Provider: describedCloud{nil, d}, Report: report.New(&record.FakeRecorder{}, "")}
		return c.describe(t.Context(), stored).ExpectedLabels
	}
	expect.Equivalent(t, "after a failure", expected(provider.Description{Warning: errors.New("timeout")}), stored.Description.ExpectedLabels)
	expect.Equivalent(t, "without a template", expected(provider.Description{}), nil)
}

func TestTheRecordHasTheProvidersLastWordOnOutdatedInstances(t *testing.T) {
	s := newScript(t, "c", "b", "a")
	s.cloud.Instances[0].Outdated, s.cloud.Instances[2].Outdated = "old", "old"
	s.cloud.Rollout = "a refresh"
	s.want("target 3")
	want := []ledger.OutdatedInstances{{Reason: "old", Instances: []string{"a", "c"}}}
	expect.Equal(t, "outdated", s.record.Outdated, want)
	expect.Equal(t, "rollout", s.record.Rollout, "a refresh")

	s.cloud.Instances[0].Outdated, s.cloud.Instances[2].Outdated = "", ""
	s.cloud.OutdatedUnknown = true
	s.want("target 3")
	expect.Equal(t, "outdated while unknown", s.record.Outdated, want)

	s.cloud.OutdatedUnknown = false
	s.want("target 3")
	expect.Equal(t, "outdated at last", s.record.Outdated, nil)
}

func TestTheRecordKeepsEveryOutdatedInstanceAndFewReasons(t *testing.T) {
	s := newScript(t, "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l")
	for i := range s.cloud.Instances {
		s.cloud.Instances[i].Outdated = fmt.Sprintf("reason %02d", 20-i)
	}
	s.want("target 12")
	expect.Equal(t, "the rest", s.record.Outdated[maxOutdatedReasons:], []ledger.OutdatedInstances{{Reason: otherReasons, Instances: []string{"a", "b"}}})
}
