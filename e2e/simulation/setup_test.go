//go:build e2e

package simulation

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// populate draws a cluster. It is small, so that replicas often want the same thing.
func (w *world) populate() {
	w.fenced = w.chance(50)
	w.options = w.drawOptions()
	switch {
	case w.mixed:
		w.drawMixedOptions()
		w.addMixedPool("a")
		if w.priced {
			w.drawPricedOptions()
			w.priceGroups()
		}
		if w.rolled {
			time.Sleep(24 * time.Hour) // The first nodes can then expire, while no later one does.
		}
		// Most often the first nodes are no longer new when the replicas start.
		time.Sleep(pick(w.dice, 0, 5*time.Minute, 5*time.Minute))
	case w.batch:
		w.addBatchPool()
	case w.podGroups:
		w.addGangPool()
	default:
		for _, name := range []string{"a", "b"}[:w.between(1, 2)] {
			w.addUniformPool(name)
		}
	}
	if w.chance(25) {
		w.options.Limits.MaxNodes = w.size() + w.between(1, 4)
	}
	if !w.mixed && !w.batch && !w.podGroups && w.chance(15) {
		w.options.Limits.Cores.Min = int64(w.between(1, max(1, w.cores())))
	}
	// Within a pool, an earlier group is the better one.
	priorities := "3: ['0$']\n2: ['1$']\n1: ['2$']"
	if w.priced {
		priorities = w.pricedPriorities()
	} else if !w.mixed && w.options.ScaleUp.Balance.Enabled {
		priorities = "1: ['.*']" // Only groups of one priority are balanced.
	}
	w.putConfigMap("cluster-autoscaler-priority-expander", "priorities", priorities)
	o := w.options
	w.tell("setup", "fenced %t, balanced %t, %d hashed shards, %d drains at once, at most %d nodes, at least %d cores",
		w.fenced, o.ScaleUp.Balance.Enabled, o.Shards, o.ScaleDown.MaxDrains, o.Limits.MaxNodes, o.Limits.Cores.Min)
	w.slots = make([]bool, maxReplicas)
	replicas := pick(w.dice, 1, 2, 2, 2, 2, 3, 3, 3, 3, w.between(4, maxReplicas))
	if w.mixed {
		replicas = pick(w.dice, 1, 1, 2, 2, 3)
	}
	for slot := range replicas {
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

// addGroup draws a group's bounds, its pin and its first machines. Without a zone it is one of its own.
func (w *world) addGroup(p *pool, zone string, actual, advertised hardware) *group {
	g := &group{id: fmt.Sprint(p.name, len(p.groups)), pool: p, min: pick(w.dice, 0, 0, 1), max: w.between(3, 6), actual: actual, advertised: advertised}
	if w.priced {
		g.max += 3 // A replacement needs room to grow before anything shrinks.
	}
	g.zone, g.shards = cmp.Or(zone, g.id), map[string]bool{}
	if w.rolled {
		g.image, g.launched = "i", "i"
	}
	if w.chance(40) {
		g.pin = pick(w.dice, namedShards...)
	}
	p.groups, w.groups = append(p.groups, g), append(w.groups, g)
	size := w.between(g.min, 2)
	if !p.uniform() && w.chance(50) {
		size++ // Room to spare makes for more drains.
	}
	for range size {
		w.register(g.add())
	}
	g.changed()
	w.tell("setup", "group %s in zone %s has %d of %d to %d nodes, pin %q, hardware %v, advertised as %v", g.id, g.zone, g.target(), g.min, g.max, g.pin, actual, advertised)
	return g
}

// publishConfig writes the pins, modes, prices and headroom of the live configuration.
func (w *world) publishConfig() {
	var shards, rules, headroom []string
	for _, name := range namedShards {
		if mode := w.shardModes[name]; mode != "" {
			shards = append(shards, fmt.Sprintf("%s: {mode: %s}", name, mode))
		}
	}
	for _, g := range w.groups {
		keys := append(w.pricedRule(g), g.rolledRule()...)
		if g.configuredPin != "" {
			keys = append(keys, "shard: "+g.configuredPin)
		}
		if len(keys) > 0 {
			rules = append(rules, fmt.Sprintf("{match: %s, %s}", g.id, strings.Join(keys, ", ")))
		}
	}
	for _, p := range those(w.pools, func(p *pool) bool { return p.headroom > 0 }) {
		headroom = append(headroom, fmt.Sprintf("{name: %s, nodeSelector: {%s: %[1]s}, pod: {cpu: 1}, count: %[3]d}", p.name, poolLabel, p.headroom))
	}
	text := fmt.Sprintf("shards: {%s}\ngroups: [%s]\nheadroom: [%s]", strings.Join(shards, ", "), strings.Join(rules, ", "), strings.Join(headroom, ", "))
	text += w.budgetsConfig()
	expect.Must(config.Parse([]byte(text)))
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
