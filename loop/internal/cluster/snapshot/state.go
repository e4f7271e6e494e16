package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Installation is what the replicas have stored.
type Installation struct {
	// Namespace is empty if there is no shared state.
	Namespace string
	State     *ledger.State
	// Options are the coordinator's, or else the defaults.
	Options config.Options
}

// Installation decodes the shared state.
func (s *Snapshot) Installation() (Installation, error) {
	stored := slices.DeleteFunc(All[*corev1.ConfigMap](s), func(c *corev1.ConfigMap) bool { return !metav1.HasLabel(c.ObjectMeta, ledger.Label) })
	var namespaces []string
	for _, configMap := range stored {
		configMap.ResourceVersion = cmp.Or(configMap.ResourceVersion, "1") // The store takes in nothing without one.
		namespaces = append(namespaces, configMap.Namespace)
	}
	found := Installation{Options: config.Defaults()}
	var err error
	if found.Namespace, err = onlyOne(namespaces); err != nil {
		return found, err
	}
	store := ledger.NewStore(nil)
	store.Replace(stored, "")
	found.State = store.State()
	if found.State.Setup != nil {
		if err := json.Unmarshal(found.State.Setup.Options, &found.Options); err != nil {
			return found, fmt.Errorf("the replicas' stored options cannot be read: %w", err)
		}
	}
	return found, nil
}

func onlyOne(namespaces []string) (string, error) {
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	if len(namespaces) > 1 {
		return "", fmt.Errorf("shardscaler has state in several namespaces: %s", strings.Join(namespaces, ", "))
	}
	return cmp.Or(namespaces...), nil
}
