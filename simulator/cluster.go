package simulator

import (
	"maps"
	"slices"
)

type objectName struct{ namespace, name string }

func nameOf(pod *Pod) objectName { return objectName{pod.Namespace(), pod.Name} }

// Cluster collects changes and publishes Snapshots. Objects may arrive in any
// order, and each method that takes one reports whether anything changed. It is
// not safe for concurrent use.
type Cluster struct {
	pods       map[objectName]*Pod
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
		pods:       map[objectName]*Pod{},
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
	old := c.pods[nameOf(pod)]
	if pod.Equal(old) {
		return false
	}
	c.DeletePod(pod.Namespace(), pod.Name)
	c.pods[nameOf(pod)] = pod
	c.editPodList(pod.Node).add(pod)
	return old == nil || !pod.equalButForHealth(old)
}

// DeletePod removes a pod.
func (c *Cluster) DeletePod(namespace, name string) bool {
	pod, ok := c.pods[objectName{namespace, name}]
	if ok {
		delete(c.pods, objectName{namespace, name})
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
	return replace(c.pods, pods, nameOf, c.SetPod, func(n objectName) bool { return c.DeletePod(n.namespace, n.name) })
}

// ReplaceNodes makes these the only nodes.
func (c *Cluster) ReplaceNodes(nodes []*Node) bool {
	return replace(c.nodes, nodes, func(n *Node) string { return n.Name }, c.SetNode, c.DeleteNode)
}

// ReplaceDaemonSets makes these the only DaemonSets.
func (c *Cluster) ReplaceDaemonSets(pods []*Pod) bool {
	remove := func(n objectName) bool { return c.DeleteDaemonSet(n.namespace, n.name) }
	return replace(c.daemonSets, pods, nameOf, c.SetDaemonSet, remove)
}

// ReplaceNamespaces makes these the only namespaces. The map must not be nil.
func (c *Cluster) ReplaceNamespaces(namespaces map[string]map[string]string) bool {
	changed := !maps.EqualFunc(c.namespaces, namespaces, maps.Equal)
	c.namespaces = maps.Clone(namespaces)
	c.staleNamespaces = c.staleNamespaces || changed
	return changed
}

func replace[K comparable, V any](current map[K]V, items []V, keyOf func(V) K, set func(V) bool, remove func(K) bool) bool {
	changed := false
	present := make(map[K]bool, len(items))
	for _, item := range items {
		present[keyOf(item)] = true
		if set(item) {
			changed = true
		}
	}
	for k := range current {
		if !present[k] && remove(k) {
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
		var host *NodeInfo
		pods := c.publishPodList(name)
		if node := c.nodes[name]; node != nil {
			host = newNodeInfo(node, pods)
		}
		if i, ok := c.last.Index(name); ok {
			hosts[i] = host
		} else if host != nil {
			added = append(added, host)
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
