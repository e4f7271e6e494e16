//go:build e2e

package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// grants spells out a release's roles, a line for each resource: namespace, resource, and the verbs that keep lets through.
func grants(t *testing.T, all manifests, keep func(verb string) bool) sets.Set[string] {
	t.Helper()
	verbs := map[string]sets.Set[string]{}
	for _, role := range all.roles(t) {
		for _, rule := range role.Rules {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					target := fmt.Sprintf("%s: %s", cmp.Or(role.Namespace, "anywhere"), strings.TrimSuffix(resource+"."+group, "."))
					target = strings.Join(append([]string{target}, rule.ResourceNames...), "=")
					verbs[target] = verbs[target].Union(sets.New(rule.Verbs...))
				}
			}
		}
	}
	lines := sets.New[string]()
	for target, granted := range verbs {
		if kept := slices.DeleteFunc(sets.List(granted), func(verb string) bool { return !keep(verb) }); len(kept) > 0 {
			lines.Insert(target + " " + strings.Join(kept, ","))
		}
	}
	return lines
}

// documented returns the grants of a Role in the docs, if it were in that namespace.
func documented(t *testing.T, file, namespace string) []string {
	t.Helper()
	role := decode(t, read(t, "../../docs/examples/"+file))
	role[0].SetNamespace(namespace)
	return sets.List(grants(t, role, anyVerb))
}

func anyVerb(string) bool     { return true }
func writes(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }

const everyFeature = "--set=provider=none,rbac.surge=true,rbac.prePull=true,extraArgs.capacity-quotas-enabled=true,extraArgs.enable-provisioning-requests=true"

func TestWhatEveryReleaseMayWrite(t *testing.T) {
	all := render(t, "--set=provider=none")
	expect.Equal(t, "writes", sets.List(grants(t, all, writes)), []string{
		"anywhere: capacitybuffers/status.autoscaling.x-k8s.io update",
		"anywhere: events create,patch",
		"anywhere: nodes delete,update",
		"anywhere: pods/eviction create",
		"scaling: configmaps create,delete,update",
		"scaling: daemonsets.apps delete",
		"scaling: leases.coordination.k8s.io create,delete,update",
	})
	for line := range grants(t, all, anyVerb) {
		const settings = "anywhere: configmaps=cluster-autoscaler-priority-expander=shardscaler-config list"
		secret := strings.Contains(line, "secrets") || strings.HasPrefix(line, "anywhere: configmaps") && line != settings || strings.Contains(line, ": *.")
		othersLeases := strings.HasPrefix(line, "anywhere: leases") && line != "anywhere: leases.coordination.k8s.io=cluster-autoscaler get,list"
		if secret || othersLeases || strings.HasPrefix(line, "kube-system") {
			t.Errorf("granted %s", line)
		}
	}
}

func TestADryRunMayOnlyRead(t *testing.T) {
	reads := func(verb string) bool { return !writes(verb) }
	for _, release := range []string{everyFeature, valuesOf("aws"), valuesOf("clusterapi"), valuesOf("mcm"), valuesOf("sim")} {
		dry := render(t, release, "--set=extraArgs.dry-run=true")
		expect.Equal(t, "a dry run's grants with "+release, sets.List(grants(t, dry, anyVerb)), sets.List(grants(t, render(t, release), reads)))
	}
	for value, dry := range map[string]bool{
		"--set-string=extraArgs.dry_run=True":  true,
		"--set=extraArgs.dry-run_1=1":          true,
		"--set=extraArgs.dry-run={false,true}": true,
		"--set=extraArgs.dry-run={true,false}": false,
		"--set-string=extraArgs.dry-run=false": false,
	} {
		expect.Equal(t, "no writes with "+value, grants(t, render(t, valuesOf("aws"), value), writes).Len() == 0, dry)
	}
}

func TestTheDocsListEveryPermission(t *testing.T) {
	granted, listed := sets.New[string](), sets.New[string]()
	add := func(to sets.Set[string], resources, verbs []string) {
		for _, resource := range resources {
			for _, verb := range verbs {
				to.Insert(verb + " " + resource)
			}
		}
	}
	for _, role := range render(t, everyFeature).roles(t) {
		for _, rule := range role.Rules {
			add(granted, rule.Resources, rule.Verbs)
		}
	}
	_, section, _ := strings.Cut(string(read(t, "../../docs/guide/running.md")), "## Permissions")
	_, table, _ := strings.Cut(section, "|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for row := range strings.Lines(strings.ReplaceAll(table, "`", "")) {
		cells := strings.Split(strings.TrimPrefix(row, "| "), " | ")
		add(listed, strings.Split(cells[0], ", "), strings.Split(cells[1], ", "))
	}
	expect.Equal(t, "the table in running.md", sets.List(listed), sets.List(granted))
}

func TestOptionalFeaturesAreGrantedOnlyOnRequest(t *testing.T) {
	common := grants(t, render(t, "--set=provider=none"), anyVerb)
	surge := []string{"anywhere: deployments.apps get,list,watch", "anywhere: pods get,list,patch,watch"}
	for value, want := range map[string][]string{
		"--set=rbac.surge=true":                                              surge,
		"--set=extraArgs.surge=true":                                         surge,
		"--set=extraArgs.surge=false":                                        {},
		"--set=config.groups[0].match=a,config.groups[0].surge=true":         surge,
		"--set-string=config.groups[0].match=a,config.groups[0].surge=Yes":   surge,
		"--set-string=config.groups[0].match=a,config.groups[0].surge=false": {},
		"--set=extraArgs.capacity-quotas-enabled=True": {
			"anywhere: capacityquotas.autoscaling.x-k8s.io list,watch", "anywhere: capacityquotas/status.autoscaling.x-k8s.io update",
		},
		"--set=extraArgs.enable_provisioning_requests=true": {
			"anywhere: podtemplates get,list,watch", "anywhere: priorityclasses.scheduling.k8s.io get,list,watch",
			"anywhere: provisioningrequests.autoscaling.x-k8s.io delete,list,watch", "anywhere: provisioningrequests/status.autoscaling.x-k8s.io update",
		},
		"--set=config.groups[0].match=a": {},
	} {
		expect.Equal(t, value, sets.List(grants(t, render(t, "--set=provider=none", value), anyVerb).Difference(common)), want)
	}
}

func TestWhatEachProviderAdds(t *testing.T) {
	common := grants(t, render(t, "--set=provider=none"), anyVerb)
	// The providers' own tests run on these roles.
	cluster := strings.Replace(documented(t, "gardener-clusterrole.yaml", "")[0], "shoot--dev--one", "default", 1)
	mcm := append([]string{cluster}, documented(t, "gardener-role.yaml", "default")...)
	capi := func(namespace string) []string { return documented(t, "clusterapi-role.yaml", namespace) }
	for name, c := range map[string]struct{ values, want []string }{
		"aws":                          {[]string{valuesOf("aws")}, []string{}},
		"externalgrpc":                 {[]string{valuesOf("externalgrpc")}, []string{}},
		"mcm":                          {[]string{valuesOf("mcm")}, mcm},
		"clusterapi":                   {[]string{valuesOf("clusterapi")}, capi("default")},
		"clusterapi in all namespaces": {[]string{valuesOf("clusterapi"), "--set=clusterapi.namespace="}, capi("")},
		"clusterapi managed elsewhere": {[]string{valuesOf("clusterapi"), "--set=clusterapi.kubeconfigSecret=management"}, []string{}},
		"pre-pulling on request":       {[]string{valuesOf("aws"), "--set=rbac.prePull=true"}, []string{"scaling: daemonsets.apps create,delete,update"}},
		"another Lease to stand by for": {
			[]string{valuesOf("aws"), "--set=clusterAutoscalerNamespace=old,extraArgs.leader_elect_resource_name=ca"},
			[]string{"anywhere: leases.coordination.k8s.io=ca get,list"},
		},
		"sim, and pre-pulling": {[]string{valuesOf("sim")}, []string{
			"anywhere: nodes create,delete,get,list,update,watch",
			"anywhere: nodes/status update",
			"anywhere: pods delete,list,watch",
			"anywhere: pods/status update",
			"kube-node-lease: leases.coordination.k8s.io create,list,update,watch",
			"scaling: configmaps create,delete,get,list,update,watch",
			"scaling: daemonsets.apps create,delete,update",
		}},
	} {
		expect.Equal(t, name, sets.List(grants(t, render(t, c.values...), anyVerb).Difference(common)), c.want)
	}

	seed := render(t, valuesOf("mcm"), "--set=workloadCluster.kubeconfigSecret=shoot")
	expect.Equal(t, "all grants outside the workload cluster", sets.List(grants(t, seed, anyVerb)), mcm)
	expect.Equal(t, "grants without rbac.create", grants(t, render(t, valuesOf("mcm"), "--set=rbac.create=false"), anyVerb).Len(), 0)
}
