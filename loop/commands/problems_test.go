package commands

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/config"
)

func TestAGroupsFileThatMatchesNoNodeIsAProblem(t *testing.T) {
	const problem = "Problem: --groups matches none of the nodes"
	other := saved(t, "groups: [{name: green, max: 5, cpu: 4, memory: 16Gi, labels: {pool: green}}]")
	expect(t, run(t, "plan CLUSTER --groups "+other, ""), problem)
	// A new group has no nodes yet, and that is fine beside those that have.
	for _, line := range []string{"plan CLUSTER --groups GROUPS", "plan SNAPSHOT --groups " + other} {
		if got := run(t, line, ""); strings.Contains(got, problem) {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestPlanTellsOfAnnotationsThatDoNothing(t *testing.T) {
	const prefix = "cluster-autoscaler.kubernetes.io/"
	for _, c := range []struct{ kind, metadata, want string }{
		{"Pod", `annotations: {` + prefix + `safe-to-evit: "false"}`, "(did you mean safe-to-evict?)"},
		{"Pod", `annotations: {` + prefix + `pod-scale-up-delay: "60"}`, "want a duration"},
		{"Pod", `annotations: {` + prefix + `scale-down-disabled: "true"}`, "scale-down-disabled for nodes"},
		{"Pod", `labels: {` + prefix + `safe-to-evict: "false"}`, "make it an annotation"},
		{"Pod", `annotations: {` + prefix + `safe-to-evict: "False", ` + prefix + `theirs: x}`, ""},
		{"Node", `annotations: {` + prefix + `scale-down-disabled: "yes"}`, `want true or false, found "yes"`},
		{"Node", `labels: {shardscaler.dev/replace: "true"}`, "make it an annotation"},
		{"Node", `annotations: {` + prefix + `scale-down-disabled-by-mcm: "true"}`, ""},
	} {
		object := "{apiVersion: v1, kind: " + c.kind + ", metadata: {name: extra, uid: extra, " + c.metadata + "}"
		if c.kind == "Pod" {
			object += ", spec: {containers: [{name: c, image: c}]}"
		}
		got := run(t, "plan CLUSTER - --groups GROUPS", "---\n"+object+"}")
		if !strings.Contains(got, "Would buy") || strings.Contains(got, "Problem:") != (c.want != "") || !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: want %q in:\n%s", c.kind, c.metadata, c.want, got)
		}
	}
}

func TestPlanTellsOfFlagsThatTheGroupsGiveNoEffect(t *testing.T) {
	got := runWithFlags(t, "plan CLUSTER --groups GROUPS", "", func(o config.Options) (config.Options, error) {
		o.Limits.GPUs = map[string]config.Range{"nvidia.com/gpu": {Max: 8}}
		o.ScaleUp.Balance.Enabled, o.ScaleUp.Balance.OnlyLabels = true, []string{"team"}
		o.ScaleDown.Enabled, o.Group.ReplaceOutdated.Value = false, true
		return o, nil
	})
	expect(t, got, "--gpu-total limits nothing for nvidia.com/gpu", "--balancing-label=team keeps all groups", "with --scale-down-enabled=false")
}

func TestPlanChecksPrioritiesAndHeadroomAgainstTheGroups(t *testing.T) {
	const priorities = `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + config.PrioritiesName + `}, data: {priorities: "{10: ['.*'], 50: [spto]}"}}`
	live := saved(t, "headroom: [{name: huge, pod: {cpu: 900}, count: 1}, {name: small, pod: {cpu: 1}, count: 1}]")
	got := runWithFlags(t, "plan CLUSTER - --groups GROUPS --config "+live, "---\n"+priorities, func(o config.Options) (config.Options, error) {
		o.ScaleUp.Expanders = "priority"
		return o, nil
	})
	expect(t, got, `match no node group: "spto"`, "the headroom rule huge cannot be served")
	if count := strings.Count(got, "Problem:"); count != 2 {
		t.Errorf("got %d problems in:\n%s", count, got)
	}
}

func TestAQuotaThatCanStopNoPurchaseIsAProblem(t *testing.T) {
	for spec, want := range map[string]string{
		"selector: {matchLabels: {pool: genral}}, limits: {resources: {cpu: 8}}": "CapacityQuota q has no effect: its selector matches no group",
		"limits: {resources: {cpus: 8, nodes: 5}}":                               "the limit on cpus in CapacityQuota q has no effect",
		"limits: {resources: {cpu: 8, nvidia.com/gpu: 0}}":                       "",
	} {
		quota := "---\n{apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: q}, spec: {" + spec + "}}"
		got := runWithFlags(t, "plan CLUSTER --groups GROUPS --add -", quota, func(o config.Options) (config.Options, error) {
			o.Limits.CapacityQuotas = true
			return o, nil
		})
		if !strings.Contains(got, "QUOTA") || strings.Contains(got, "Problem:") != (want != "") || !strings.Contains(got, want) {
			t.Errorf("%s: want %q in:\n%s", spec, want, got)
		}
	}
}

func TestAMisspeltPauseNeverReadsLikeOne(t *testing.T) {
	for names, want := range map[string]string{"bleu": "pauses nothing", "bleu,blue": "pauses these shards: blue Problem:"} {
		configMap := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + config.LiveName + ", annotations: {" + config.PauseAnnotation + ": '" + names + "'}}," +
			" data: {config.yaml: 'groups: [{match: general, shard: blue}]'}}"
		expect(t, run(t, "plan CLUSTER --groups GROUPS --add -", configMap), want, `names "bleu", which is no shard`)
	}
}
