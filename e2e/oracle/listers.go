package oracle

import (
	"fmt"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// snapshot shows the cluster to the plugins. What it does not implement, no default filter calls.
type snapshot struct {
	fwk.SharedLister
	*cluster
}

func (s snapshot) NodeInfos() fwk.NodeInfoLister       { return s }
func (s snapshot) StorageInfos() fwk.StorageInfoLister { return s }
func (s snapshot) List() ([]fwk.NodeInfo, error)       { return s.nodes, nil }

func (s snapshot) Get(name string) (fwk.NodeInfo, error) {
	if i := s.index(name); i >= 0 {
		return s.nodes[i], nil
	}
	return nil, fmt.Errorf("no node is named %q", name)
}

func (s snapshot) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return s.having(fwk.NodeInfo.GetPodsWithAffinity), nil
}

func (s snapshot) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return s.having(fwk.NodeInfo.GetPodsWithRequiredAntiAffinity), nil
}

func (s snapshot) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return s.having(fwk.NodeInfo.GetPodsWithRequiredNonHostScopedAntiAffinity), nil
}

func (s snapshot) having(pods func(fwk.NodeInfo) []fwk.PodInfo) []fwk.NodeInfo {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(node fwk.NodeInfo) bool { return len(pods(node)) == 0 })
}

func (s snapshot) IsPVCUsedByPods(key string) bool {
	return slices.ContainsFunc(s.nodes, func(node fwk.NodeInfo) bool { return node.GetPVCRefCounts()[key] > 0 })
}

type nominator struct {
	fwk.PodNominator
	*cluster
}

func (n nominator) NominatedPodsForNode(node string) (pods []fwk.PodInfo) {
	for _, each := range n.nominees {
		if each.node == node {
			pods = append(pods, each.PodInfo)
		}
	}
	return pods
}
