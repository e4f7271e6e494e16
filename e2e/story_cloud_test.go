//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const (
	poolLabel = "pool"
	// forever is longer than any test.
	forever = time.Hour
)

type groupOption func(*sim.GroupConfig)

// group is up to 20 nodes of 4 cores, none at first, in a pool of the group's name.
func group(name string, with ...groupOption) sim.GroupConfig {
	g := sim.GroupConfig{Name: name, Max: 20, CPU: "4", Memory: "16Gi", Labels: map[string]string{poolLabel: name}}
	for _, option := range with {
		option(&g)
	}
	return g
}

func startingWith(nodes int) groupOption { return func(g *sim.GroupConfig) { g.InitialSize = nodes } }
func minSize(nodes int) groupOption      { return func(g *sim.GroupConfig) { g.Min = nodes } }
func maxSize(nodes int) groupOption      { return func(g *sim.GroupConfig) { g.Max = nodes } }
func cores(n sim.Quantity) groupOption   { return func(g *sim.GroupConfig) { g.CPU = n } }
func withGPUs(n int) groupOption         { return func(g *sim.GroupConfig) { g.GPU = n } }
func zone(name string) groupOption       { return func(g *sim.GroupConfig) { g.Zone = name } }
func price(hourly float64) groupOption   { return func(g *sim.GroupConfig) { g.HourlyPrice = hourly } }
func faulty(f sim.Faults) groupOption    { return func(g *sim.GroupConfig) { g.Faults = f } }
func inPool(name string) groupOption     { return label(poolLabel, name) }
func inShard(name string) groupOption    { return label(provider.ShardLabel, name) }
func inMode(name string) groupOption     { return label(provider.ModeLabel, name) }

func label(key, value string) groupOption {
	return func(g *sim.GroupConfig) { g.Labels[key] = value }
}

func options(o provider.Options) groupOption {
	return func(g *sim.GroupConfig) { g.Options = o }
}

// ownShard puts groups with different replicas, while there are enough.
func ownShard(g *sim.GroupConfig) { inShard(g.Name)(g) }

// slowBoot keeps purchases in flight until finishBooting.
func slowBoot(g *sim.GroupConfig) { g.BootTime.Duration = forever }

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

func (s *story) openCloud() {
	s.t.Helper()
	s.saveCloud()
	var err error
	s.cloud, err = sim.Open(s.Client, s.Namespace, s.cloudFile)
	expect.NoError(s.t, err)
	for _, g := range s.groups {
		read := func(*story) error {
			_, err := s.cloud.Read(s.ctx, g.Name) // Reading makes the nodes that are due.
			return err
		}
		s.until(read, nodes(g.Name).is(g.InitialSize))
	}
}

func (s *story) saveCloud() {
	s.t.Helper()
	text, err := json.Marshal(sim.Config{Groups: s.groups})
	expect.NoError(s.t, err)
	expect.NoError(s.t, os.WriteFile(s.cloudFile+".new", text, 0o600))
	expect.NoError(s.t, os.Rename(s.cloudFile+".new", s.cloudFile))
}

// editGroup changes a group at the provider, under the running replicas.
func (s *story) editGroup(name string, edit groupOption) {
	s.t.Helper()
	edit(&s.groups[slices.IndexFunc(s.groups, func(g sim.GroupConfig) bool { return g.Name == name })])
	s.saveCloud()
}

var bootDeadline = regexp.MustCompile(`("phase":"booting"),"due":\d+`)

// finishBooting lets the machines bought so far register, by editing the cloud's stored state.
func (s *story) finishBooting() {
	s.t.Helper()
	configMaps := s.Client.CoreV1().ConfigMaps(s.Namespace)
	for _, g := range s.groups {
		expect.NoError(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			state, err := configMaps.Get(s.ctx, "shardscaler-sim-"+g.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			state.Data["state.json"] = bootDeadline.ReplaceAllString(state.Data["state.json"], "$1")
			_, err = configMaps.Update(s.ctx, state, metav1.UpdateOptions{})
			return err
		}))
	}
}

// nodesOf returns the names of the matching groups' nodes, sorted.
func (s *story) nodesOf(groups string) []string {
	var names []string
	for _, node := range s.nodes.now() {
		if inGroups(groups, node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

func inGroups(groups string, node *corev1.Node) bool {
	return matches(groups, node.Labels[sim.GroupLabel])
}

func matches(glob, name string) bool {
	matched, err := path.Match(glob, name)
	if err != nil {
		panic(err)
	}
	return matched
}

func (s *story) editNode(name string, edit func(*corev1.Node)) {
	s.t.Helper()
	client := s.Client.CoreV1().Nodes()
	expect.NoError(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := client.Get(s.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node)
		_, err = client.Update(s.ctx, node, metav1.UpdateOptions{})
		return err
	}))
}

func (s *story) annotate(node, key string) {
	s.t.Helper()
	s.editNode(node, func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, "true") })
}

func (s *story) unannotate(node, key string) {
	s.t.Helper()
	s.editNode(node, func(n *corev1.Node) { delete(n.Annotations, key) })
}

func (s *story) setReady(node string, status corev1.ConditionStatus) {
	s.t.Helper()
	patch := `{"status":{"conditions":[{"type":"Ready","status":"` + string(status) + `"}]}}`
	_, err := s.Client.CoreV1().Nodes().PatchStatus(s.ctx, node, []byte(patch))
	expect.NoError(s.t, err)
}
