package explain

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// isRead says whether the replicas would read a ConfigMap. Where there are none, any namespace will do.
func (e *Explainer) isRead(c *corev1.ConfigMap) bool {
	return c.Namespace == "" || c.Namespace == e.Options.Namespace || e.State.Setup == nil
}

// configMap returns the last of that name which the replicas would read, or nil.
func (e *Explainer) configMap(s *snapshot.Snapshot, name string) (found *corev1.ConfigMap) {
	for _, c := range snapshot.All[*corev1.ConfigMap](s) {
		if c.Name == name && e.isRead(c) {
			found = c
		}
	}
	return found
}

// findings adds the input's ConfigMaps to the coordinator's. For the replicas' own namespace the input is the newer.
func (e *Explainer) findings(s *snapshot.Snapshot) ledger.Findings {
	stored, home := e.State.Findings(), e.Options.Namespace
	found := ledger.Findings{ConfigMaps: map[string][]string{}, Problems: stored.Problems}
	for _, name := range []string{config.LiveName, config.PrioritiesName} {
		namespaces := sets.New(stored.ConfigMaps[name]...).Delete(home)
		for _, c := range snapshot.All[*corev1.ConfigMap](s) {
			switch {
			case c.Name != name:
			case e.isRead(c):
				namespaces.Insert(home)
			default:
				namespaces.Insert(c.Namespace)
			}
		}
		found.ConfigMaps[name] = sets.List(namespaces)
	}
	return found
}

// readConfiguration takes a given one in place of the ConfigMap's text. A pause applies to either.
func (e *Explainer) readConfiguration(s *snapshot.Snapshot, given *config.Live) {
	configMap := e.configMap(s, config.LiveName)
	e.configuration = overview.Configuration{Namespace: e.Options.Namespace, Name: config.LiveName, Exists: configMap != nil}
	live := given
	if live == nil {
		live, e.settings.LiveErr = e.parseConfiguration(configMap)
	}
	e.in.Live = live.WithPause(config.PauseOf(configMap))
}

// parseConfiguration returns the last valid one beside an error, as the replicas fall back on that.
func (e *Explainer) parseConfiguration(configMap *corev1.ConfigMap) (live *config.Live, err error) {
	text, err := observe.Entry(configMap, config.LiveKey)
	if err == nil {
		live, err = config.Parse([]byte(text))
	}
	if stored := e.State.Settings; err != nil && stored != nil {
		live, _ = config.Parse([]byte(stored.Config))
	}
	return cmp.Or(live, &config.Live{}), err
}

func (e *Explainer) readPriorities(s *snapshot.Snapshot) {
	text, err := observe.Entry(e.configMap(s, config.PrioritiesName), scaleup.PrioritiesKey)
	if err == nil {
		e.planner.Priorities, err = scaleup.ParsePriorities(text)
	}
	e.settings.PrioritiesErr = err
}
