package main

import (
	"strings"
	"testing"
)

func TestValidateChecksAWholeManifest(t *testing.T) {
	replica := func(args string) string {
		return "---\nkind: StatefulSet\nmetadata: {name: s}\nspec: {template: {spec: {containers: [{name: shardscaler, args: [--cloud-provider=clusterapi, " + args + "]}]}}}\n"
	}
	configMap := func(namespace, name, data string) string {
		return "---\nkind: ConfigMap\nmetadata: {namespace: " + namespace + ", name: " + name + "}\ndata: {" + data + "}\n"
	}
	const priorities = "cluster-autoscaler-priority-expander"
	for _, c := range []struct{ manifest, want string }{
		{"\n", "error: standard input is empty"},
		{replica("--v=0, --max-nodes-total=$(MAX), --cores-total, '0:$(MAX)'"), "valid: flags 2\nNote: these have variables"},
		{replica("--cloud-provider=aws, '--nodes=1:$(MAX):web'"), "not checked: --nodes=1:$(MAX):web\n."},
		{replica("--namespace=$(NS)") + configMap("a", "shardscaler-config", `config.yaml: "{}"`), "not checked: --namespace=$(NS)\n."},
		{replica("--cloud-provider=asw"), `error: standard input: --cloud-provider is "asw"`},
		{replica("--cloud-provider=aws"), "error: standard input: --cloud-provider=aws needs --nodes or"},
		{replica("--cloud-provider=mcm, '--nodes=5:1:a.web'"), "error: standard input: --nodes"},
		{replica("--cloud-provider=externalgrpc"), "error: standard input: --cloud-provider=externalgrpc needs --cloud-config"},
		{replica("'--node-group-auto-discovery=asg:tag=a'"), "error: standard input: --node-group-auto-discovery"},
		{replica("--expander=grpc, --grpc-expander-cert=a, '--grpc-expander-url=https://a'"), "without a scheme"},
		{replica("--balancing-label=a"), "Warning: --balancing-label has no effect"},
		{"\ufeff" + strings.ReplaceAll(replica("--expnder=price"), "\n", "\r\n"), "error: standard input: unknown flag: --expnder (did you mean --expander?)"},
		{replica("--expander=cheapest"), `error: standard input: --expander: unknown expander "cheapest"`},
		{replica("--expander=grpc"), "error: standard input: --expander=grpc needs"},
		{replica("--shards=0") + configMap("a", "shardscaler-config", `config.yaml: "shrads: {}"`), `"shards"; --shards must be between`},
		{replica("--regional"), "Note: these flags are ignored: --regional\n."},
		{replica("--namespace=a") + configMap("kube-system", "shardscaler-config", `config.yaml: "{}"`), "Warning: ConfigMap kube-system/shardscaler-config does nothing"},
		{replica("--namespace=a, --expander=priority") + configMap("b", priorities, `priorities: "1: [x]"`), "copy the one in namespace b"},
		{replica("--namespace=a, --expander=priority") + configMap("a", priorities, `priorities: "1: [x]"`), "valid: flags 3\n."},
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
