package view

import (
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestWhyANodeIsOutdated(t *testing.T) {
	f := newFixture(6)
	f.record.Description.Template.Labels = map[string]string{"sampled": "yes"}
	f.record.Description.ExpectedLabels = map[string]string{"image": "v2", "kernel": "6"}
	f.record.Outdated = []ledger.OutdatedInstances{{Reason: "it is old", Instances: []string{"i3"}}}
	f.nodes[0].Labels = map[string]string{"image": "v2", "kernel": "6", "sampled": "no"}
	f.nodes[2].Labels = map[string]string{"image": "v1", "kernel": "5"}
	f.nodes[4].Labels = map[string]string{"kernel": ""}
	f.nodes[5].Labels, f.nodes[5].ProviderID = f.nodes[2].Labels, "in no group"
	var got []string
	for _, node := range f.build().Nodes {
		got = append(got, node.Outdated())
	}
	expect.Equal(t, "reasons", got, []string{
		"", "", `its label image is "v1", and the group's template has "v2"`, "it is old",
		`its label kernel is "", and the group's template has "6"`, "",
	})
}
