//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// populate draws a cluster. It is small, so that replicas often want the same thing.
func (w *world) populate() {
	w.fenced = w.chance(50)
	w.options = w.drawOptions()
	for _, name := range []string{"a", "b"}[:w.between(1, 2)] {
		w.addPool(name)
	}
	if w.chance(25) {
		w.options.Limits.MaxNodes = w.size() + w.between(1, 4)
	}
	if w.chance(15) {
		w.options.Limits.Cores.Min = int64(w.between(1, max(1, w.cores())))
	}
	// Within a pool, an earlier group is the better one.
	w.putConfigMap("cluster-autoscaler-priority-expander", "priorities", "3: ['0$']\n2: ['1$']\n1: ['2$']")
	o := w.options
	w.tell("setup", "fenced %t, balanced %t, %d hashed shards, %d drains at once, at most %d nodes, at least %d cores",
		w.fenced, o.ScaleUp.Balance.Enabled, o.Shards, o.ScaleDown.MaxDrains, o.Limits.MaxNodes, o.Limits.Cores.Min)
	w.slots = make([]bool, maxReplicas)
	for slot := range pick(w.dice, 1, 2, 2, 2, 2, 3, 3, 3, 3, w.between(4, maxReplicas)) {
		w.slots[slot] = true
		w.after(w.seconds(0, 2), func() { w.start(slot) })
	}
}

// drawOptions shortens the waits, so that a few minutes see many nodes come and go.
func (w *world) drawOptions() config.Options {
	o := config.Defaults()
	o.Election.Namespace, o.Election.RetryPeriod = namespace, 5*time.Second
	o.Shards = w.between(1, 4)
	o.Provider = config.Provider{SettleTime: settleTime, Backoff: ledger.BackoffPolicy{Initial: 15 * time.Second, Max: 30 * time.Second, Reset: time.Hour}}
	o.Group.MaxNodeProvisionTime.Value = 45 * time.Second
	o.Group.ScaleDownUtilizationThreshold.Value = 0.8
	o.Group.ScaleDownUnneededTime.Value = w.seconds(0, 10)
	o.Group.ScaleDownDelayAfterAdd.Value = w.seconds(0, 10)
	o.ScaleUp.Expanders, o.ScaleUp.Balance.Enabled = "priority", w.chance(50)
	o.ScaleDown.DelayAfterFailure, o.ScaleDown.MaxDrains = 10*time.Second, w.between(1, 3)
	o.Eviction.DelayAfterTaint = time.Second
	o.Marks = config.Marks{Cordon: w.chance(50), SoftTaints: pick(w.dice, 0, 0, 10)}
	if w.chance(90) { // These two decide nothing here, and make many requests.
		o.Guard.Lease, o.Status.Write = "", false
	}
	return o
}

func (w *world) addPool(name string) {
	p := &pool{name: name, podsPerNode: w.between(2, 3)}
	w.pools = append(w.pools, p)
	for i := range pick(w.dice, 1, 2, 2, 4-len(w.pools)) {
		g := &group{id: fmt.Sprint(name, i), pool: p, min: pick(w.dice, 0, 0, 1), max: w.between(3, 6)}
		g.shards = map[string]bool{}
		if w.chance(40) {
			g.pin = pick(w.dice, namedShards...)
		}
		p.groups, w.groups = append(p.groups, g), append(w.groups, g)
		for range w.between(g.min, 2) {
			w.register(g.add())
		}
		g.changed()
		w.tell("setup", "group %s has %d of %d to %d nodes for %d pods each, pin %q", g.id, g.target(), g.min, g.max, p.podsPerNode, g.pin)
	}
	w.deploy(p)
}

// publishConfig writes the pins and modes of the live configuration.
func (w *world) publishConfig() {
	var shards, rules []string
	for _, name := range namedShards {
		if mode := w.shardModes[name]; mode != "" {
			shards = append(shards, fmt.Sprintf("%s: {mode: %s}", name, mode))
		}
	}
	for _, g := range w.groups {
		if g.configuredPin != "" {
			rules = append(rules, fmt.Sprintf("{match: %s, shard: %s}", g.id, g.configuredPin))
		}
	}
	text := fmt.Sprintf("shards: {%s}\ngroups: [%s]", strings.Join(shards, ", "), strings.Join(rules, ", "))
	must(config.Parse([]byte(text)))
	w.putConfigMap(config.LiveName, config.LiveKey, text)
}

func (w *world) putConfigMap(name, key, text string) {
	configMaps := w.api.CoreV1().ConfigMaps(namespace)
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{key: text}}
	_, err := configMaps.Update(context.Background(), configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = configMaps.Create(context.Background(), configMap, metav1.CreateOptions{})
	}
	succeed(err)
}
