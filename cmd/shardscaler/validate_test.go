package main

import (
	"strings"
	"testing"
)

func TestValidateChecksAWholeManifest(t *testing.T) {
	replica := func(args string) string {
		return "---\nkind: StatefulSet\nmetadata: {name: s}\nspec: {template: {spec: {containers: [{name: shardscaler, args: [" + args + "]}]}}}\n"
	}
	configMap := func(namespace, name, data string) string {
		return "---\nkind: ConfigMap\nmetadata: {namespace: " + namespace + ", name: " + name + "}\ndata: {" + data + "}\n"
	}
	const priorities = "cluster-autoscaler-priority-expander"
	for _, c := range []struct{ manifest, want string }{
		{replica("--v=0, --max-nodes-total=$(MAX)"), "valid: flags 2\n."},
		{"\ufeff" + strings.ReplaceAll(replica("--expnder=price"), "\n", "\r\n"), "error: standard input: unknown flag: --expnder (did you mean --expander?)"},
		{replica("--expander=cheapest"), `error: standard input: --expander: unknown expander "cheapest"`},
		{replica("--expander=grpc"), "error: standard input: --expander=grpc needs"},
		{replica("--shards=0") + configMap("a", "shardscaler-config", `config.yaml: "shrads: {}"`), `"shards"; --shards must be between`},
		{replica("--regional"), "Warning: --regional has no effect"},
		{replica("--namespace=a") + configMap("kube-system", "shardscaler-config", `config.yaml: "{}"`), "Warning: ConfigMap kube-system/shardscaler-config does nothing"},
		{replica("--namespace=a, --expander=priority") + configMap("b", priorities, `priorities: "1: [x]"`), "copy the one in namespace b"},
		{replica("--namespace=a, --expander=priority") + configMap("a", priorities, `priorities: "1: [x]"`), "valid: flags 2\n."},
		{configMap("a", priorities, `priorities: "1: ['*spot']"`), "error: standard input: ConfigMap " + priorities + ": priority 1"},
		{"kind: Secret", "error: standard input: the manifest has no ConfigMap"},
		{"{shards: {bleu: {mode: evacuate}}, groups: [{match: a, shard: blue}]}", "Warning: no rule pins a group to the shard bleu (did you mean blue?)"},
	} {
		var out strings.Builder
		if err := runAs(t.Context(), "shardscaler", []string{"validate", "-"}, strings.NewReader(c.manifest), &out); err != nil {
			out.WriteString("error: " + err.Error())
		}
		// The full stop marks the end of the output.
		if got := out.String() + "."; !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot %q, want %q", c.manifest, got, c.want)
		}
	}
}
