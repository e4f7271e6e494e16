package observe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (o *Observer) stateWatch(store *ledger.Store, namespace string) watcher {
	return &reflectorStore[*corev1.ConfigMap, *corev1.ConfigMap]{
		watchHealth: watchHealth{resource: "the shared state's configmaps"},
		source:      StateSource(o.client, namespace),
		convert:     identity[*corev1.ConfigMap],
		set:         func(configMap, _ *corev1.ConfigMap) { store.OnUpdate(configMap) },
		remove:      store.OnDelete,
		listing:     store.BeforeList,
		replace:     func(configMaps []*corev1.ConfigMap, _, listed string) { store.Replace(configMaps, listed) },
	}
}

// Follow adds a watch on one ConfigMap, and must be called before Run. The
// handler gets each version in turn, and nil while there is none.
func (o *Observer) Follow(namespace, name string, handle func(*corev1.ConfigMap)) {
	deliver := func(configMap *corev1.ConfigMap) {
		handle(configMap)
		o.Changed.Fire()
	}

	o.watches = append(o.watches, &reflectorStore[*corev1.ConfigMap, *corev1.ConfigMap]{
		watchHealth: watchHealth{resource: "configmap " + namespace + "/" + name},
		source:      ConfigMapSource(o.client, namespace, name),
		convert:     identity[*corev1.ConfigMap],
		set:         func(configMap, _ *corev1.ConfigMap) { deliver(configMap) },
		remove:      func(*corev1.ConfigMap) { deliver(nil) },
		replace:     func(configMaps []*corev1.ConfigMap, _, _ string) { deliver(cmp.Or(configMaps...)) },
	})
}

// Entry reads a ConfigMap that may be nil. It takes other keys without the wanted one for a mistake, not for an empty file.
func Entry(configMap *corev1.ConfigMap, key string) (string, error) {
	if configMap == nil {
		return "", nil
	}
	if binary, found := configMap.BinaryData[key]; found {
		return string(binary), nil
	}
	text, found := configMap.Data[key]
	if others := slices.Sorted(maps.Keys(configMap.Data)); !found && len(others) > 0 {
		return "", fmt.Errorf("it has no key %s, only %s", key, strings.Join(others, ", "))
	}
	return text, nil
}
