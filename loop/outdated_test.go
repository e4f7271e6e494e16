package loop_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// editedTemplate is a cloud whose descriptions a test can change.
type editedTemplate struct {
	provider.Provider
	edit *atomic.Pointer[func(*provider.Description)]
}

func (e editedTemplate) Describe(ctx context.Context, group string) (provider.Description, error) {
	description, err := e.Provider.Describe(ctx, group)
	if edit := e.edit.Load(); edit != nil && err == nil {
		(*edit)(&description)
	}
	return description, err
}

func (c *cluster) eventCounts(reason string) (counts []int32) {
	for _, event := range expect.Must(c.api.CoreV1().Events("").List(c.t.Context(), metav1.ListOptions{})).Items {
		if event.Reason == reason {
			counts = append(counts, event.Count)
		}
	}
	return counts
}

func TestOutdatedNodesAreReportedAndStay(t *testing.T) {
	const gauge = "shardscaler_group_outdated_nodes"
	a := group("a", 2)
	a.Min, a.Labels["image"] = 2, "v1"
	inCluster(t, []sim.GroupConfig{a}, func(t *testing.T, c *cluster) {
		var edit atomic.Pointer[func(*provider.Description)]
		c.wrap = func(cloud provider.Provider) provider.Provider { return editedTemplate{cloud, &edit} }
		c.start(2)
		pass(time.Minute)
		c.wantSums(gauge, `{node_group="a",shard="a"} 0`)

		edit.Store(new(func(d *provider.Description) { d.Template.Labels["image"] = "v2" }))
		pass(20 * time.Minute)
		c.wantSums(gauge, `{node_group="a",shard="a"} 2`)
		expect.Equal(t, "events", c.eventCounts("NodeOutdated"), []int32{1, 1})
		expect.Equal(t, "stats", c.stats("a"), sim.Stats{Size: 2})
		for _, r := range c.replicas {
			r.wantOnPage(t, "/", "2 outdated", "its label image is &#34;v1&#34;")
		}

		// The sample that now stands in for the template is no measure for the other node.
		node := c.nodes()[0]
		node.Labels["image"] = "v3"
		expect.Must(c.api.CoreV1().Nodes().Update(t.Context(), &node, metav1.UpdateOptions{}))
		edit.Store(new(func(d *provider.Description) { d.Template = nil }))
		pass(time.Minute)
		c.wantSums(gauge, `{node_group="a",shard="a"} 0`)
	})
}
