package main

import (
	"strings"
	"testing"
)

const (
	examples = "plan ../../docs/examples/cluster.yaml --groups ../../docs/examples/groups.yaml"
	snapshot = "../../loop/commands/testdata/format-1/snapshot.json"
)

func TestTheNameItIsRunBy(t *testing.T) {
	for line, want := range map[string]string{
		"shardscaler --help":                                  "explain     Say why",
		"shardscaler completion bash":                         "__start_shardscaler",
		"shardscaler -n shop explain pod huge -f " + snapshot: "nothing can be bought",
		pluginName:                      "kubectl shardscaler [command]",
		pluginName + " status --help":   "kubectl shardscaler status [flags]",
		completerName + " sna":          "snapshot",
		completerName + " status -o ya": "yaml",
	} {
		var out strings.Builder
		words := strings.Fields(line)
		if err := runAs(t.Context(), words[0], words[1:], nil, &out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q and %v, want %q", line, out.String(), err, want)
		}
	}
}

func TestAPluginIsNeverAReplica(t *testing.T) {
	err := runAs(t.Context(), pluginName, []string{"--kubeconfig=missing", "--cloud-provider=sim"}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "unknown flag") {
		t.Errorf("got %v", err)
	}
}

func TestAReplicasFlagsChangeAPlan(t *testing.T) {
	for args, want := range map[string]string{
		examples:                                 "remove 1 and keep 2",
		examples + " --scale-down-enabled=false": "remove 0 and keep 3",
		examples + " --scale-down-unneeded-time 90s --v=4 --cloud-provider=aws --balance-similar-node-groups": "in 90s",
		examples + " --add ../../docs/examples/batch.yaml --max-nodes-total=5":                                "would pass the cluster limit on nodes",
		// The snapshot's replicas wait 3m after a purchase, and that is kept.
		"plan " + snapshot + " --scale-down-unneeded-time=1s": "in 2m",

		examples + " --expander=cheapest":     `unknown expander "cheapest"`,
		examples + " --max-nodes-total=many":  `invalid argument "many"`,
		examples + " --max-nodes-total=-1":    "must not be negative",
		examples + " --scale-down-treshold=1": "treshold (did you mean --scale-down-utilization-threshold?): try shardscaler plan --help",
		examples + " --force-ds":              "Note: these flags are ignored: --force-ds",
	} {
		var out strings.Builder
		if err := runAs(t.Context(), "shardscaler", strings.Fields(args), nil, &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q, want %q", args, out.String(), want)
		}
	}
}

func TestAPlanRehearsesAWholeManifest(t *testing.T) {
	replica := func(args string) string {
		return "---\nkind: StatefulSet\nmetadata: {name: s}\nspec: {template: {spec: {containers: [{name: shardscaler, args: [" + args + "]}]}}}\n"
	}
	const priorities = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: cluster-autoscaler-priority-expander}, data: {priorities: '1: [spto]'}}"
	for _, c := range []struct{ args, manifest, want string }{
		{examples, replica("--scale-down-unneeded-time=90s"), "in 90s"},
		{examples + " --scale-down-unneeded-time=70s", replica("--scale-down-unneeded-time=90s"), "in 70s"},
		{examples, replica("--namespace=a, --expander=priority") + priorities, `match no node group: "spto"`},
		{examples, replica("--expnder=priority"), "standard input: unknown flag: --expnder"},
		{examples, replica("--max-nodes-total=$(MAX)"), "Note: the manifest's flags are left out"},
		// The snapshot's replicas wait 3m after a purchase. The manifest lacks that flag, so the default is back.
		{"plan " + snapshot, replica("--scale-down-unneeded-time=1s"), "in 9m"},
	} {
		var out strings.Builder
		if err := runAs(t.Context(), "shardscaler", strings.Fields(c.args+" --config -"), strings.NewReader(c.manifest), &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.want) {
			t.Errorf("%s with %s: got %q, want %q", c.args, c.manifest, out.String(), c.want)
		}
	}
}
