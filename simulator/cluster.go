package simulator

import (
	"iter"
	"maps"
	"slices"
)

type objectName struct{ namespace, name string }

func nameOf(pod *Pod) objectName { return objectName{pod.Namespace(), pod.Name} }

// podsByName is keyed by namespace and then by name, which takes half the memory of one map with both in its key.
type podsByName map[string]map[string]*Pod

func (p podsByName) set(pod *Pod) {
	if p[pod.Namespace()] == nil {
		p[pod.Namespace()] = map[string]*Pod{}
	}
	p[pod.Namespace()][pod.Name] = pod
}

func (p podsByName) delete(pod *Pod) {
	delete(p[pod.Namespace()], pod.Name)
	if len(p[pod.Namespace()]) == 0 {
		delete(p, pod.Namespace())
	}
}

func (p podsByName) names() iter.Seq[objectName] {
	return func(yield func(objectName) bool) {
		for namespace, pods := range p {
			for name := range pods {
				if !yield(objectName{namespace, name}) {
					return
				}
			}
		}
	}
}

// Cluster collects changes and publishes Snapshots. Objects may arrive in any
// order, and each method that takes one reports whether anything changed. It is
// not safe for concurrent use.
type Cluster struct {
	pods       podsByName
	nodes      map[string]*Node
	daemonSets map[objectName]*Pod
	namespaces map[string]map[string]string
	// podLists holds the pods of each node name. Pending pods are under the empty name.
	podLists map[string]*podList
	objects  objectStoreBuilder

	last *Snapshot
	// What changed since last. The names are those of nodes and pod lists.
	staleNames                       map[string]bool
	staleDaemonSets, staleNamespaces bool
	// cacheAge counts the changes to nodes and pod lists since last's cache was new.
	cacheAge int
}

// NewCluster returns an empty cluster.
func NewCluster() *Cluster {
	return &Cluster{
		pods:       podsByName{},
		nodes:      map[string]*Node{},
		daemonSets: map[objectName]*Pod{},
		namespaces: map[string]map[string]string{},
		podLists:   map[string]*podList{},
		last:       &Snapshot{},
		staleNames: map[string]bool{},
	}
}

// SetPod adds or updates a pod. A change of Health alone is stored but not reported: those are
// frequent, and matter only under a PodDisruptionBudget, whose status then changes too.
func (c *Cluster) SetPod(pod *Pod) bool {
	if pod.Node == "" && pod.Terminating() {
		return c.DeletePod(pod.Namespace(), pod.Name)
	}
	old := c.pods[pod.Namespace()][pod.Name]
	if pod.Equal(old) {
		return false
	}
	c.DeletePod(pod.Namespace(), pod.Name)
	c.pods.set(pod)
	c.editPodList(pod.Node).add(pod)
	return old == nil || !pod.equalButForHealth(old)
}

// DeletePod removes a pod.
func (c *Cluster) DeletePod(namespace, name string) bool {
	pod, ok := c.pods[namespace][name]
	if ok {
		c.pods.delete(pod)
		c.editPodList(pod.Node).remove(pod)
	}
	return ok
}

func (c *Cluster) editPodList(nodeName string) *podList {
	c.staleNames[nodeName] = true
	if c.podLists[nodeName] == nil {
		c.podLists[nodeName] = &podList{}
	}
	return c.podLists[nodeName]
}

// SetNode adds or updates a node.
func (c *Cluster) SetNode(node *Node) bool {
	if node.Equal(c.nodes[node.Name]) {
		return false
	}
	c.nodes[node.Name] = node
	c.staleNames[node.Name] = true
	return true
}

// DeleteNode removes a node. Its pods are in no Snapshot unless it comes back.
func (c *Cluster) DeleteNode(name string) bool {
	_, ok := c.nodes[name]
	if ok {
		delete(c.nodes, name)
		c.staleNames[name] = true
	}
	return ok
}

// SetDaemonSet adds or updates a DaemonSet, given as the pod that it would make.
func (c *Cluster) SetDaemonSet(pod *Pod) bool {
	if pod.Equal(c.daemonSets[nameOf(pod)]) {
		return false
	}
	c.daemonSets[nameOf(pod)], c.staleDaemonSets = pod, true
	return true
}

// DeleteDaemonSet removes a DaemonSet.
func (c *Cluster) DeleteDaemonSet(namespace, name string) bool {
	_, ok := c.daemonSets[objectName{namespace, name}]
	delete(c.daemonSets, objectName{namespace, name})
	c.staleDaemonSets = c.staleDaemonSets || ok
	return ok
}

// SetNamespace adds or updates a namespace. It keeps the map.
func (c *Cluster) SetNamespace(name string, labels map[string]string) bool {
	if old, ok := c.namespaces[name]; ok && maps.Equal(old, labels) {
		return false
	}
	c.namespaces[name] = labels
	c.staleNamespaces = true
	return true
}

// DeleteNamespace removes a namespace's labels.
func (c *Cluster) DeleteNamespace(name string) bool {
	_, ok := c.namespaces[name]
	delete(c.namespaces, name)
	c.staleNamespaces = c.staleNamespaces || ok
	return ok
}

// ReplacePods makes these the only pods.
func (c *Cluster) ReplacePods(pods []*Pod) bool {
	return replace(c.pods.names(), pods, nameOf, c.SetPod, func(n objectName) bool { return c.DeletePod(n.namespace, n.name) })
}

// ReplaceNodes makes these the only nodes.
func (c *Cluster) ReplaceNodes(nodes []*Node) bool {
	return replace(maps.Keys(c.nodes), nodes, func(n *Node) string { return n.Name }, c.SetNode, c.DeleteNode)
}

// ReplaceDaemonSets makes these the only DaemonSets.
func (c *Cluster) ReplaceDaemonSets(pods []*Pod) bool {
	remove := func(n objectName) bool { return c.DeleteDaemonSet(n.namespace, n.name) }
	return replace(maps.Keys(c.daemonSets), pods, nameOf, c.SetDaemonSet, remove)
}

// ReplaceNamespaces makes these the only namespaces. The map must not be nil.
func (c *Cluster) ReplaceNamespaces(namespaces map[string]map[string]string) bool {
	changed := !maps.EqualFunc(c.namespaces, namespaces, maps.Equal)
	c.namespaces = maps.Clone(namespaces)
	c.staleNamespaces = c.staleNamespaces || changed
	return changed
}

func replace[K comparable, V any](current iter.Seq[K], items []V, keyOf func(V) K, set func(V) bool, remove func(K) bool) bool {
	changed := false
	gone := map[K]bool{}
	for k := range current {
		gone[k] = true
	}
	for _, item := range items {
		delete(gone, keyOf(item))
		if set(item) {
			changed = true
		}
	}
	for k := range gone {
		if remove(k) {
			changed = true
		}
	}
	return changed
}

// Snapshot publishes the cluster as it is now. What did not change is shared with
// the previous Snapshot, which is itself returned if nothing did.
func (c *Cluster) Snapshot() *Snapshot {
	if len(c.staleNames) == 0 && !c.staleDaemonSets && !c.staleNamespaces && c.objects.copied == nil {
		return c.last
	}
	next := *c.last
	next.objects = c.objects.publish()
	// An index that nobody updates would keep old pods in memory. After so many changes, an update saves little anyway.
	c.cacheAge += len(c.staleNames)
	if c.cacheAge >= len(c.nodes) {
		next.cache = &indexCache{}
		c.cacheAge = 0
	}
	if c.staleNames[""] {
		next.Pending = c.publishPodList("")
		delete(c.staleNames, "")
	}
	if len(c.staleNames) > 0 {
		next.Nodes = c.publishHosts()
	}
	if c.staleDaemonSets {
		next.DaemonSets = slices.SortedFunc(maps.Values(c.daemonSets), byName)
	}
	if c.staleNamespaces {
		next.Namespaces = maps.Clone(c.namespaces)
	}
	c.last = &next
	c.staleNames = map[string]bool{}
	c.staleDaemonSets, c.staleNamespaces = false, false
	return c.last
}

func (c *Cluster) publishHosts() []*NodeInfo {
	hosts := slices.Clone(c.last.Nodes)
	var added []*NodeInfo
	for name := range c.staleNames {
		node, pods := c.nodes[name], c.publishPodList(name)
		i, known := c.last.Index(name)
		switch {
		case known && node == nil:
			hosts[i] = nil
		case known:
			hosts[i] = hosts[i].updated(node, pods)
		case node != nil:
			added = append(added, newNodeInfo(node, pods))
		}
	}
	hosts = slices.DeleteFunc(hosts, func(h *NodeInfo) bool { return h == nil })
	return mergeInto(hosts, added, byNodeName)
}

func (c *Cluster) publishPodList(nodeName string) []*Pod {
	r := c.podLists[nodeName]
	if r == nil {
		return nil
	}
	pods := r.publish()
	if len(pods) == 0 {
		delete(c.podLists, nodeName)
	}
	return pods
}
