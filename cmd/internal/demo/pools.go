package demo

import (
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const (
	poolLabel   = "pool"
	gpuResource = "nvidia.com/gpu"
	bootTime    = 2 * time.Second
)

// pool is one kind of node, and the one workload that runs on it. All of its
// pods are alike, so the nodes that they need are a matter of division.
type pool struct {
	name                 string
	podCores, podsOnNode int
	// gpu gives each pod one, on tainted nodes.
	gpu bool
	// nodePrice is for an hour.
	nodePrice float64
}

var (
	web       = pool{name: "web", podCores: 1, podsOnNode: 4, nodePrice: 0.16}
	batch     = pool{name: "batch", podCores: 2, podsOnNode: 8, nodePrice: 0.64}
	training  = pool{name: "training", podCores: 4, podsOnNode: 2, gpu: true, nodePrice: 0.9}
	notebooks = pool{name: "notebooks", podCores: 1, podsOnNode: 4, nodePrice: 0.16}

	// spotBatch takes the pods of batch, on nodes of half the size and far less than half the price.
	spotBatch = pool{name: batch.name, podCores: batch.podCores, podsOnNode: 4, nodePrice: 0.1}
)

// These groups are each pinned to a shard. Every pool but web also has a group of its own name.
const (
	blue, blueGroup   = "blue", "web-blue"
	green, greenGroup = "green", "web-green"
	spot, spotGroup   = "spot", "batch-spot"
)

func cloudConfig() sim.Config {
	return sim.Config{Groups: []sim.GroupConfig{
		web.group(blueGroup, blue),
		web.group(greenGroup, green),
		batch.group(batch.name, ""),
		spotBatch.group(spotGroup, spot),
		training.group(training.name, ""),
		notebooks.group(notebooks.name, ""),
	}}
}

func (p pool) nodesFor(pods int) int { return (pods + p.podsOnNode - 1) / p.podsOnNode }

func (p pool) group(name, pin string) sim.GroupConfig {
	cores := p.podCores * p.podsOnNode
	g := sim.GroupConfig{
		Name: name, Max: 20, CPU: sim.Quantity(strconv.Itoa(cores)), Memory: sim.Quantity(fmt.Sprintf("%dGi", 4*cores)),
		Labels: map[string]string{poolLabel: p.name}, BootTime: metav1.Duration{Duration: bootTime}, HourlyPrice: p.nodePrice,
	}
	if pin != "" {
		g.Labels[provider.ShardLabel] = pin
	}
	if p.gpu {
		g.GPU, g.Taints = p.podsOnNode, []corev1.Taint{{Key: gpuResource, Effect: corev1.TaintEffectNoSchedule}}
	}
	return g
}

func (p pool) replicaSet() *appsv1.ReplicaSet {
	requests := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(p.podCores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(p.podCores)<<30, resource.BinarySI),
	}
	spec := corev1.PodSpec{
		NodeSelector: map[string]string{poolLabel: p.name},
		Containers:   []corev1.Container{{Name: p.name, Image: p.name, Resources: corev1.ResourceRequirements{Requests: requests}}},
	}
	if p.gpu {
		requests[gpuResource] = resource.MustParse("1")
		spec.Tolerations = []corev1.Toleration{{Key: gpuResource, Operator: corev1.TolerationOpExists}}
	}
	labels := map[string]string{"app": p.name}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: p.name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
}
