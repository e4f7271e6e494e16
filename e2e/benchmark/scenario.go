package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Every node is full with podsPerNode pods.
const podsPerNode = 30

// scenario is a cluster of full nodes, and what then happens to it. Each pool has a node group in each zone.
type scenario struct {
	pools, zones, nodesPerGroup int
	// podsPerWorkload is for the running pods. realistic makes those as large as in production.
	podsPerWorkload int
	realistic       bool

	// A scenario has either a burst, or running pods that are replaced.
	burst             burst
	replacedPerSecond int
}

// burst is workloads whose pods all become unschedulable at once.
type burst struct {
	workloads, podsPerWorkload int
	// constrain may be nil. It gets the number of the workload, and the selector for its pods.
	constrain func(spec *corev1.PodSpec, workload int, own *metav1.LabelSelector)
}

func (b burst) pods() int { return b.workloads * b.podsPerWorkload }

func (b burst) nodesNeeded() int { return b.pods() / podsPerNode }

const largePools = 50

var scenarios = map[string]scenario{
	"plain":  {pools: 20, zones: 2, nodesPerGroup: 25, podsPerWorkload: 100, burst: burst{200, 30, nil}},
	"spread": {pools: 20, zones: 2, nodesPerGroup: 25, podsPerWorkload: 100, burst: burst{200, 30, spreadOrOnePerNode}},
	"large":  {pools: largePools, zones: 4, nodesPerGroup: 25, podsPerWorkload: 100, burst: burst{500, 60, spreadWithinPool}},
	"steady": {pools: 20, zones: 2, nodesPerGroup: 50, podsPerWorkload: 50, realistic: true, replacedPerSecond: 100},
}

func spreadOrOnePerNode(spec *corev1.PodSpec, workload int, own *metav1.LabelSelector) {
	if workload%2 == 0 {
		spreadOverZones(spec, own)
		return
	}
	apart := []corev1.PodAffinityTerm{{LabelSelector: own, TopologyKey: corev1.LabelHostname}}
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: apart}}
}

func spreadWithinPool(spec *corev1.PodSpec, workload int, own *metav1.LabelSelector) {
	spec.NodeSelector = map[string]string{poolLabel: poolName(workload % largePools)}
	spreadOverZones(spec, own)
}

func spreadOverZones(spec *corev1.PodSpec, own *metav1.LabelSelector) {
	spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{LabelSelector: own, TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule},
	}
}

func poolName(number int) string { return fmt.Sprint("pool", number) }

// groups returns the node groups as they are before anything is bought.
func (s scenario) groups() (all []group) {
	for pool := range s.pools {
		for zone := range s.zones {
			all = append(all, group{pool: poolName(pool), zone: fmt.Sprint("zone", zone), running: s.nodesPerGroup})
		}
	}
	return append(all, group{pool: probePool, zone: "zone0"})
}
