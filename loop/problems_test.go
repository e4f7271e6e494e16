package loop_test

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// checked is long enough for the coordinator to check the settings and store its findings.
const checked = 12 * time.Second

func (c *cluster) addConfigMap(namespace, name, key, text string) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{key: text}}
	expect.Must(c.api.CoreV1().ConfigMaps(namespace).Create(c.t.Context(), configMap, metav1.CreateOptions{}))
}

// recordEvents sees events on their way. Those of one instant in fake time have the same name, so the API keeps only the first.
func (c *cluster) recordEvents() (sent func(reason, text string) bool) {
	var bodies []string
	c.intercept = func(request *http.Request) *http.Response {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/events") {
			body := expect.Must(io.ReadAll(expect.Must(request.GetBody())))
			c.edit(func() { bodies = append(bodies, string(body)) })
		}
		return nil
	}
	return func(reason, text string) (found bool) {
		c.edit(func() {
			found = slices.ContainsFunc(bodies, func(body string) bool { return strings.Contains(body, reason) && strings.Contains(body, text) })
		})
		return found
	}
}

func (c *cluster) problemGauges() (all map[string]float64) {
	all = map[string]float64{}
	for _, r := range c.replicas {
		for series, value := range r.series("shardscaler_setting_problems") {
			all[strings.Split(series, `"`)[1]] += value
		}
	}
	return all
}

func TestASettingThatDoesNothingShowsEverywhere(t *testing.T) {
	mistyped := group("b", 0)
	mistyped.Labels[provider.ShardLabel] = "Not_Valid"
	inCluster(t, []sim.GroupConfig{group("blue", 1), mistyped}, func(t *testing.T, c *cluster) {
		c.options.ScaleUp.Expanders, c.options.FlagProblems = "priority", []string{"--nodes has no effect"}
		c.addConfigMap("old", config.PrioritiesName, "priorities", "10: [blue]")
		c.addConfigMap("default", config.LiveName, config.LiveKey, "")
		c.setLive(`
shards: {bleu: {mode: evacuate}}
groups: [{match: "spto-*", scaleDownUnneededTime: 1m}]
headroom: [{name: users, nodeSelector: {pool: user}, pod: {cpu: 1}, freePercent: 20}]
disruptionBudgets: [{name: night, match: prod, nodes: 0}]`)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db", Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "no"}}}
		expect.Must(c.api.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{}))
		sent := c.recordEvents()
		c.start(2)
		pass(checked)

		status, gauges := c.explainer().Status(), map[string]float64{}
		for reason, text := range map[string]string{
			"PrioritiesMissing": "copy the one in namespace old",
			"ConfigMapNotRead":  "default/shardscaler-config does nothing",
			"ShardUnmatched":    "shards.bleu does nothing, because no node group is pinned to that shard (did you mean blue?)",
			"RuleUnmatched":     "groups[0] (spto-*) does nothing",
			"HeadroomUnmatched": "the headroom rule users cannot be served",
			"BudgetUnmatched":   "budget night limits nothing",
			"FlagIgnored":       "--nodes has no effect",
			"DiscoveryFailed":   "group b: pin ignored",
			"AnnotationIgnored": "pod default/db, and any like it: its annotation cluster-autoscaler.kubernetes.io/safe-to-evict is ignored",
		} {
			gauges[reason] = 1
			wantIn(t, status.Problems, text)
			expect.Equal(t, "an event "+reason, sent(reason, text), true)
			for _, r := range c.replicas {
				r.wantOnPage(t, "/", html.EscapeString(text))
			}
		}
		expect.Equal(t, "problems", len(status.Problems), len(gauges))
		expect.Equal(t, "gauges", c.problemGauges(), gauges)
		expect.Equal(t, "the configuration in force", status.Configuration.Namespace, namespace)

		c.takeWrites("", true)
		pass(2 * checked)
		expect.Equal(t, "writes while the problems last", len(c.takeWrites("shardscaler-setup", true)), 0)

		c.addConfigMap(namespace, config.PrioritiesName, "priorities", "10: [blue]")
		expect.NoError(t, c.api.CoreV1().Pods("default").Delete(t.Context(), "db", *metav1.NewDeleteOptions(0)))
		for _, in := range []string{"default", namespace} {
			expect.NoError(t, c.api.CoreV1().ConfigMaps(in).Delete(t.Context(), config.LiveName, metav1.DeleteOptions{}))
		}
		pass(checked)
		expect.Equal(t, "gauges after the mending", c.problemGauges(), map[string]float64{"FlagIgnored": 1, "DiscoveryFailed": 1})
		expect.Equal(t, "problems after the mending", len(c.explainer().Status().Problems), 2)
	})
}

func TestIgnoredFlagsAreNamedAndLeaveTheClusterHealthy(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.IgnoredFlags = []string{"--regional"}
		c.start(1)
		pass(checked)
		status := c.explainer().Status()
		expect.Equal(t, "ignored flags", status.IgnoredFlags, c.options.IgnoredFlags)
		expect.Equal(t, "problems and their gauges", len(status.Problems)+len(c.problemGauges()), 0)
		for _, r := range c.replicas {
			r.wantOnPage(t, "/", "Healthy.")
			r.wantOnPage(t, "/", "--regional")
		}
	})
}

func TestAProblemOfShortLivedPodsHasOneEvent(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		sent, pods := c.recordEvents(), c.api.CoreV1().Pods("default")
		c.start(1)
		for _, name := range []string{"first", "second"} {
			meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "no"}}
			expect.Must(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: meta}, metav1.CreateOptions{}))
			pass(checked)
			wantIn(t, c.explainer().Status().Problems, "pod default/"+name)
			expect.Equal(t, "an event for "+name, sent("AnnotationIgnored", "default/"+name), name == "first")
			expect.NoError(t, pods.Delete(t.Context(), name, *metav1.NewDeleteOptions(0)))
		}
	})
}

func TestTheSearchOfOtherNamespacesIsOptional(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		searches := 0
		c.intercept = func(request *http.Request) *http.Response {
			if request.URL.Path != "/api/v1/configmaps" {
				return nil
			}
			c.edit(func() { searches++ })
			response := httptest.NewRecorder()
			response.WriteHeader(http.StatusForbidden)
			return response.Result()
		}
		c.options.ScaleUp.Expanders = "priority"
		c.start(1)
		pass(3 * checked)
		expect.Equal(t, "gauges", c.problemGauges(), map[string]float64{"PrioritiesMissing": 1})
		c.edit(func() { expect.Equal(t, "searches", searches, 1) })
	})
}

func TestAnAnnotationPausesEvenBesideAnInvalidText(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		annotate := func(value string) {
			patch := `{"metadata":{"annotations":{"` + config.PauseAnnotation + `":"` + value + `"}}}`
			expect.Must(c.api.CoreV1().ConfigMaps(namespace).Patch(t.Context(), config.LiveName, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
			pass(5 * time.Second)
		}
		sizes := func() [2]int { return [2]int{c.stats("a").Size, c.stats("b").Size} }
		c.setLive("shrads: {}")
		c.start(2)
		annotate("True")
		c.demand(1, "a")
		c.demand(1, "b")
		pass(5 * time.Second)
		expect.Equal(t, "sizes while all is paused", sizes(), [2]int{0, 0})
		wantIn(t, c.explainer().Status().Problems, "pauses all shards")

		annotate("a, typo")
		expect.Equal(t, "sizes while a is paused", sizes(), [2]int{0, 1})
		wantIn(t, c.explainer().Status().Problems, `names "typo", which is no shard (true pauses all)`)
		annotate("false")
		expect.Equal(t, "sizes after the pause", sizes(), [2]int{1, 1})
	})
}
