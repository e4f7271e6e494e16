package clusterapi

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func infrastructureSays(status, message string) string {
	return fmt.Sprintf(`{conditions: [{type: InfrastructureReady, status: %q, reason: Why, message: %q}]}`, status, message)
}

func TestStatesOfAMachine(t *testing.T) {
	type state struct {
		change func(*cluster)
		want   provider.Instance
	}
	status := func(status string) func(*cluster) { return func(c *cluster) { c.setStatus(machineKind, "d", status) } }
	booted := func(k kind, name, body string, subresource ...string) func(*cluster) {
		return func(c *cluster) { c.boot("d"); c.edit(k, name, body, subresource...) }
	}
	pending := func(failure *provider.Failure) provider.Instance {
		return provider.Instance{ID: "pending://fleet/d", State: provider.Creating, Failure: failure}
	}
	running := provider.Instance{ID: id("d"), State: provider.Running}
	eachCase(t, map[string]state{
		"new":        {status(infrastructureSays("False", "waiting for bootstrap data")), pending(nil)},
		"booting":    {func(c *cluster) { c.edit(machineKind, "d", `spec: {providerID: "cloud:///zone/d"}`) }, provider.Instance{ID: id("d"), State: provider.Creating}},
		"deleting":   {func(c *cluster) { c.boot("d"); c.startDeleting("d") }, provider.Instance{ID: id("d"), State: provider.Deleting}},
		"failed":     {status(`{failureMessage: no image}`), pending(&provider.Failure{Code: "ProvisioningFailed", Message: "no image"})},
		"in v1beta2": {status(`{deprecated: {v1beta1: {failureReason: InsufficientResources}}}`), pending(&provider.Failure{OutOfStock: true, Code: "InsufficientResources"})},
		"out of stock": {
			status(infrastructureSays("False", "QUOTA_EXCEEDED in north")),
			pending(&provider.Failure{OutOfStock: true, Code: "Why", Message: "QUOTA_EXCEEDED in north"}),
		},
		"in stock again":         {status(infrastructureSays("True", "after QUOTA_EXCEEDED")), pending(nil)},
		"failed, but has a Node": {booted(machineKind, "d", `status: {failureMessage: odd}`, "status"), running},
		"ID spelt differently":   {booted(machineKind, "d", `spec: {providerID: "cloud:////d"}`), running},
		"ID only on its Node":    {booted(machineKind, "d", `spec: {providerID: null}`), running},
		"its Node's name reused": {booted(nodeKind, "node-d", `spec: {providerID: "cloud:///zone/later"}`), running},
		"reused, and it has no ID": {
			func(c *cluster) { c.setStatus(machineKind, "d", `{nodeRef: {name: node-a, uid: earlier}}`) },
			provider.Instance{ID: "pending://fleet/d", State: provider.Running},
		},
	}, func(c *cluster, s state) {
		c.addMachine("d", setKind, "web-1")
		c.addMachine("stranger", setKind, "other")
		s.change(c)
		if diff := cmp.Diff([]provider.Instance{s.want}, c.read(c.open(), web).Instances[3:]); diff != "" {
			c.Error(diff)
		}
	})
}

func TestHolds(t *testing.T) {
	type hold struct {
		change func(*cluster)
		want   string
	}
	const paused = `{conditions: [{type: Paused, status: "True"}]}`
	rolled := func(c *cluster) { c.addSet("web-10", 10, 3); c.edit(setKind, "web-1", `spec: {replicas: 0}`) }
	eachCase(t, map[string]hold{
		"none":                    {func(*cluster) {}, ""},
		"a rollout begins":        {func(c *cluster) { c.addSet("web-2", 2, 0) }, "rolled out"},
		"it is nearly over":       {func(c *cluster) { rolled(c); c.setStatus(setKind, "web-1", `{replicas: 1}`) }, "rolled out"},
		"it is over":              {rolled, ""},
		"two sets of a revision":  {func(c *cluster) { c.addSet("web-2", 1, 1) }, "rolled out"},
		"paused":                  {func(c *cluster) { c.annotate(deploymentKind, "web", pausedKey, "") }, "paused"},
		"its Cluster is paused":   {func(c *cluster) { c.setStatus(deploymentKind, "web", paused) }, "paused"},
		"likewise in v1beta1":     {func(c *cluster) { c.setStatus(deploymentKind, "web", "{v1beta2: "+paused+"}") }, "paused"},
		"a person's mark":         {func(c *cluster) { c.annotate(machineKind, "a", markKey, "") }, "Machine a would be removed"},
		"our own mark":            {func(c *cluster) { c.annotate(machineKind, "a", markKey, newMark()) }, ""},
		"a replacement":           {func(c *cluster) { c.startDeleting("a") }, "being replaced"},
		"a removal, nearly done":  {func(c *cluster) { c.startDeleting("a"); c.edit(deploymentKind, "web", `spec: {replicas: 2}`) }, ""},
		"a purchase, not yet met": {func(c *cluster) { c.edit(deploymentKind, "web", `spec: {replicas: 5}`) }, ""},
	}, func(c *cluster, h hold) {
		h.change(c)
		state := c.read(c.open(), web)
		if got := state.ScaleDownBlocked; !strings.Contains(got, h.want) || h.want == "" && got != "" {
			c.Errorf("got %q, want %q", got, h.want)
		}
		if (state.Rollout != "") != (h.want == "rolled out") {
			c.Errorf("got rollout %q", state.Rollout)
		}
	})
}

func TestMachinesOfAnEarlierRevisionAreOutdated(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.addSet("web-2", 2, 1)
		c.addMachine("d", setKind, "web-2")
		var got []string
		for _, instance := range c.read(c.open(), web).Instances {
			got = append(got, instance.Outdated)
		}
		const why = "it is of revision 1, and its MachineDeployment is at revision 2"
		expect.Equal(c, "reasons", got, []string{why, why, why, ""})
	})
}

func TestSyncedLabelsSayNothingOfAMachinesAge(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.edit(deploymentKind, "web", `spec: {template: {metadata: {labels: {node.cluster.x-k8s.io/tier: gold}}}}`)
		c.annotate(deploymentKind, "web", capacityPrefix+"labels", "image=v2")
		description, err := c.open().Describe(c.Context(), web)
		expect.NoError(c, err)
		expect.Equal(c, "varying labels", description.VaryingLabels, []string{"node.cluster.x-k8s.io/tier"})
	})
}

func TestAPoolWithAndWithoutMachines(t *testing.T) {
	onCluster(t, func(c *cluster) {
		const pool = "MachinePool/fleet/pool"
		c.addGroup(poolKind, "pool", 1)
		c.edit(poolKind, "pool", `spec: {providerIDList: ["cloud:///zone/p"]}`)
		p := c.open()
		if got := c.read(p, pool); len(got.Instances) != 1 || got.Instances[0].ID != id("p") || !strings.Contains(got.ScaleDownBlocked, "has no Machines") {
			c.Errorf("got %+v", got)
		}
		c.addMachine("p", poolKind, "pool")
		if got := c.read(p, pool); len(got.Instances) != 1 || got.Instances[0].State != provider.Creating || got.ScaleDownBlocked != "" {
			c.Errorf("got %+v", got)
		}
	})
}

func TestTheSizeIsNeverCached(t *testing.T) {
	onCluster(t, func(c *cluster) {
		ctx, freeze := context.WithCancel(c.Context())
		p := c.openWith(ctx, c.config())
		freeze()
		before := c.read(p, web)
		c.setStatus(deploymentKind, "web", `{replicas: 3}`)
		if got := c.read(p, web); got.Version != before.Version {
			c.Errorf("a status moved the version from %s to %s", before.Version, got.Version)
		}
		c.edit(deploymentKind, "web", `spec: {replicas: 4}`)
		if got := c.read(p, web); got.Target != 4 || got.Version == before.Version {
			c.Errorf("got %+v after %+v", got, before)
		}
	})
}

func TestGroupsThatCannotBeRead(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.edit(deploymentKind, "web", `spec: {replicas: null}`)
		p := c.open()
		for id, want := range map[string]string{web: "spec.replicas is not set", "MachineSet/fleet/none": "does not exist", "odd": "does not exist"} {
			if _, err := p.Read(c.Context(), id); err == nil || !strings.Contains(err.Error(), want) {
				c.Errorf("%s: got %v, want %q", id, err, want)
			}
		}
	})
}
