//go:build e2e

package chart

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
)

func TestTheBinaryAcceptsTheRenderedFlags(t *testing.T) {
	const remote = "--set=workloadCluster.kubeconfigSecret=shoot"
	for name, c := range map[string]struct{ values, want []string }{
		"aws": {[]string{valuesOf("aws")}, []string{
			"--cloud-provider=aws", "--nodes=0:10:workers", "--namespace=scaling", "--state-namespace=scaling", "--leader-elect-resource-namespace=kube-system",
			"--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod=owned",
		}},
		"clusterapi": {[]string{valuesOf("clusterapi")}, []string{"--node-group-auto-discovery=clusterapi:clusterName=prod,namespace=default,tier=web"}},
		"clusterapi in the management cluster": {[]string{valuesOf("clusterapi"), remote}, []string{
			"--clusterapi-cloud-config-authoritative", "--kubeconfig=/etc/shardscaler/workload/kubeconfig", "--state-namespace=shardscaler",
		}},
		"clusterapi in the workload cluster": {
			[]string{valuesOf("clusterapi"), "--set=clusterapi.kubeconfigSecret=management"}, []string{"--cloud-config=/etc/shardscaler/provider/kubeconfig"},
		},
		"externalgrpc":           {[]string{valuesOf("externalgrpc"), "--set=shardCount=64"}, []string{"--cloud-config=/etc/shardscaler/cloud/config.yaml", "--shards=64"}},
		"mcm in a seed":          {[]string{valuesOf("mcm"), "--set=mcm.namespace=", remote}, []string{"--nodes=0:10:scaling.workers-z1", "--nodes=1:10:scaling.workers-z2"}},
		"an exposed status page": {[]string{valuesOf("sim"), "--set=statusPage.expose=true"}, []string{"--expose-status-page=true"}},
		"a gRPC expander": {
			[]string{valuesOf("sim"), "--set=grpcExpander.url=expander:7000,grpcExpander.caSecret=tls,extraArgs.expander=grpc"},
			[]string{"--expander=grpc", "--grpc-expander-url=expander:7000", "--grpc-expander-cert=/etc/shardscaler/expander/ca.crt"},
		},
		"every kind of extra flag": {
			[]string{valuesOf("sim"), `--set-json=extraArgs={"max-nodes-total":1000000,"scale-down-enabled":false,"max-bulk-soft-taint-count":0,` +
				`"scale-down-utilization-threshold":0.25,"status-taint":["a","b: \"#c\""],"scan-interval":[],"balancing-label_1":"x","balancing-label_2":"y"}`},
			[]string{
				"--max-nodes-total=1000000", "--scale-down-enabled=false", "--max-bulk-soft-taint-count=0",
				"--scale-down-utilization-threshold=0.25", "--status-taint=a", `--status-taint=b: "#c"`, "--balancing-label=x", "--balancing-label=y",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			args := render(t, c.values...).pod(t).Spec.Containers[0].Args
			for _, want := range c.want {
				if !slices.Contains(args, want) {
					t.Errorf("%s is not among %q", want, args)
				}
			}
			// The version is printed once all flags have been checked, and before any request.
			command := exec.Command(harness.Binary(t), append(args, "--version")...)
			command.Env = []string{"POD_NAME=shardscaler-0", "AWS_REGION=eu-west-1"}
			for _, variable := range awsOnLoopback(t) {
				command.Env = append(command.Env, variable.Name+"="+variable.Value)
			}
			if output, err := command.CombinedOutput(); err != nil || strings.Count(string(output), "\n") != 1 {
				t.Errorf("with %q: %v\n%s", args, err, output)
			}
		})
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	aws := valuesOf("aws")
	for want, values := range map[string][]string{
		"set provider":                     nil,
		"provider":                         {"--set=provider=gce"},
		"replicaCont":                      {aws, "--set=replicaCont=2"},
		"shardCount":                       {aws, "--set=shardCount=257"},
		"mode":                             {aws, "--set=config.shards.blue.mode=drain"},
		"set aws.region":                   {aws, "--set=aws.region="},
		"set aws.discoveryTags":            {"--set=provider=aws"},
		"set externalgrpc.address":         {"--set=provider=externalgrpc"},
		"set both grpcExpander.url":        {aws, "--set=grpcExpander.url=expander:7000"},
		"set mcm.groups":                   {"--set=provider=mcm"},
		"set sim.groups":                   {"--set=provider=sim"},
		"other than kube-system":           {aws, "--namespace=kube-system"},
		"remove extraArgs.state-namespace": {aws, "--set=extraArgs.state_namespace=kube-system"},
		"remove extraArgs.leader-elect":    {aws, "--set=extraArgs.leader-elect=false"},
		"extraArgs.expnder is no flag of shardscaler; extraArgs.scheduler-config-file is not supported": {
			aws, "--set=extraArgs.expnder=priority,extraArgs.scheduler_config_file=a.yaml",
		},
		"give extraArgs.dry-run a value":   {aws, "--set=extraArgs.dry-run=null"},
		"clusterAutoscalerNamespace":       {aws, "--set=clusterAutoscalerNamespace=null"},
		"set serviceAccount.name":          {aws, "--set=serviceAccount.create=false"},
		"are read in the workload cluster": {aws, "--set=workloadCluster.kubeconfigSecret=shoot,config.shards.blue.mode=paused"},
		"the sim provider works only":      {"--set-json=sim.groups=" + `[{"name":"a","max":1,"cpu":1,"memory":"1Gi"}]`, "--set=provider=sim,workloadCluster.kubeconfigSecret=shoot"},
	} {
		if _, err := template(values...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: got error %v, want one with %q", values, err, want)
		}
	}
}

func TestFlagsAreNotCheckedForAnotherImageOrWhereNothingRuns(t *testing.T) {
	for _, values := range []string{"image.otherFlags=true", "provider=none"} {
		_, err := template(valuesOf("aws"), "--set=extraArgs.of-a-later-version=1,"+values)
		expect.NoError(t, err)
	}
}

func TestValidateChecksWhatTheChartRenders(t *testing.T) {
	for want, values := range map[string]string{
		"valid: flags":                        "extraArgs.scheduler-config-file=",
		"valid: named shards 0":               "provider=none",
		`for "--max-nodes-total"`:             "extraArgs.max-nodes-total=many",
		"--nodes":                             "extraArgs.nodes=5:1:web",
		"ranks all groups alike":              "extraArgs.expander=priority",
		"--expander does not name priority":   "expanderPriorities.10={a}",
		"the shard bleu (did you mean blue?)": "config.shards.bleu.mode=evacuate,config.groups[0].match=a,config.groups[0].shard=blue",
	} {
		command := exec.Command(harness.Binary(t), "validate", "-")
		command.Stdin = bytes.NewReader(expect.Must(template(valuesOf("aws"), "--set="+values)))
		if output, _ := command.CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("with %s: got %q, want %q", values, output, want)
		}
	}
}

// A key is blank when all that stood under it has been commented out.
func TestABlankValueIsEmptyOrRefusedByName(t *testing.T) {
	var defaults map[string]any
	expect.NoError(t, yaml.Unmarshal(read(t, filepath.Join(chartDir, "values.yaml")), &defaults))
	delete(defaults, "provider")
	for key, value := range defaults {
		_, err := template(valuesOf("aws"), "--set="+key+"=null")
		empty := slices.Contains([]string{"map[]", "[]", "<nil>"}, fmt.Sprint(value))
		if err != nil && (empty || !strings.Contains(err.Error(), "missing property '"+key+"'")) {
			t.Errorf("without %s: %v", key, err)
		}
	}
}

func TestTheExampleConfigurationPassesThroughUnchanged(t *testing.T) {
	text := read(t, "../../docs/examples/config.yaml")
	values := filepath.Join(t.TempDir(), "values.yaml")
	expect.NoError(t, os.WriteFile(values, []byte("config: "+normal(t, text)), 0o600))
	rendered := []byte(render(t, valuesOf("aws"), "--values="+values).configMap(t, config.LiveName)[config.LiveKey])
	expect.Equal(t, "config.yaml", normal(t, rendered), normal(t, text))
	_, err := config.Parse(rendered)
	expect.NoError(t, err)
}

func TestThePodsAreConfinedSpreadAndCoveredByABudget(t *testing.T) {
	all := render(t, valuesOf("aws"), `--set-json=podLabels={"team":"infra","app.kubernetes.io/name":"other"}`)
	pod := all.pod(t)
	service, budget := only[corev1.Service](t, all, "Service"), only[policyv1.PodDisruptionBudget](t, all, "PodDisruptionBudget")
	for what, selector := range map[string]*metav1.LabelSelector{
		"Service": {MatchLabels: service.Spec.Selector}, "budget": budget.Spec.Selector, "spread": pod.Spec.TopologySpreadConstraints[0].LabelSelector,
	} {
		if len(selector.MatchLabels) == 0 || !labels.SelectorFromSet(selector.MatchLabels).Matches(labels.Set(pod.Labels)) {
			t.Errorf("the %s selects %v, but the pods have %v", what, selector, pod.Labels)
		}
	}
	container := pod.Spec.Containers[0]
	expect.Equal(t, "the Service's address", service.Spec.ClusterIP, corev1.ClusterIPNone)
	expect.Equal(t, "the priority class", pod.Spec.PriorityClassName, "system-cluster-critical")
	expect.Equal(t, "a read-only root", container.SecurityContext.ReadOnlyRootFilesystem, new(true))
	expect.Equal(t, "Go's memory limit", envOf(container, "GOMEMLIMIT"), []string{"$(MEMORY_LIMIT_MIB)000000"})

	own := render(t, valuesOf("aws"), "--set=extraEnv[0].name=GOMEMLIMIT,extraEnv[0].value=1GiB").pod(t).Spec.Containers[0]
	expect.Equal(t, "a memory limit of one's own", envOf(own, "GOMEMLIMIT"), []string{"1GiB"})
}

func envOf(container corev1.Container, name string) (values []string) {
	for _, variable := range container.Env {
		if variable.Name == name {
			values = append(values, variable.Value)
		}
	}
	return values
}

func TestOnlyAProvidersFileRestartsThePods(t *testing.T) {
	pod := func(values string) corev1.PodTemplateSpec {
		return render(t, valuesOf("externalgrpc"), "--set="+values).pod(t)
	}
	first := pod("replicaCount=1")
	expect.Equal(t, "the pods", pod("replicaCount=5,config.shards.blue.mode=paused,expanderPriorities.10={a}"), first)
	if cmp.Equal(pod("externalgrpc.timeout=9s"), first) {
		t.Error("a new timeout would not reach the replicas")
	}
}

func TestMonitoringIsOptionalAndEmbeddedUnchanged(t *testing.T) {
	plain := render(t, valuesOf("aws"))
	all := render(t, valuesOf("aws"), "--set=podMonitor.enabled=true,prometheusRule.enabled=true,dashboards.enabled=true")
	expect.Equal(t, "objects added", len(all)-len(plain), 4)
	file := func(path string) string { return normal(t, read(t, filepath.Join(chartDir, path))) }
	for _, name := range []string{"fleet", "shard"} {
		embedded := all.configMap(t, "shardscaler-dashboard-"+name)["shardscaler-"+name+".json"]
		expect.Equal(t, "dashboard "+name, normal(t, []byte(embedded)), file("dashboards/"+name+".json"))
	}
	rules, err := json.Marshal(only[map[string]any](t, all, "PrometheusRule")["spec"])
	expect.NoError(t, err)
	expect.Equal(t, "the rules", normal(t, rules), file("alerts/rules.yaml"))

	monitor, err := json.Marshal(only[map[string]any](t, all, "PodMonitor")["spec"])
	expect.NoError(t, err)
	var spec struct {
		Selector            metav1.LabelSelector
		PodMetricsEndpoints []struct{ Port string }
	}
	expect.NoError(t, json.Unmarshal(monitor, &spec))
	expect.Equal(t, "the scraped pods", spec.Selector.MatchLabels, all.pod(t).Labels)
	expect.Equal(t, "the scraped port", spec.PodMetricsEndpoints[0].Port, all.pod(t).Spec.Containers[0].Ports[0].Name)
}

func TestHelmLintIsContent(t *testing.T) {
	for _, provider := range providers {
		if _, err := helm("lint", "--strict", chartDir, valuesOf(provider)); err != nil {
			t.Errorf("%s: %v", provider, err)
		}
	}
}
