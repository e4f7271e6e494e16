package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Both stop a drain and a deletion alike.
var (
	ErrDisabled            = errors.New("it is now annotated scale-down-disabled or do-not-disrupt")
	ErrDuplicateProviderID = errors.New("another Node has the same provider ID")
)

// NodeReader makes live reads of draining nodes.
type NodeReader struct {
	Client   kubernetes.Interface
	Interner *simulator.Interner
	Views    Views
	Rules    drainrule.Options
}

// LiveNode is a draining node as the API server has it now. No cache is trusted with a pod's life.
type LiveNode struct {
	// Node is nil when the instance's Node is gone.
	Node *corev1.Node
	// NameReused means that the name is now another instance's, and so are the pods.
	NameReused bool
	drainrule.DrainSet
	// DuplicateProviderID means that the watch has shown another Node with the instance's provider ID.
	DuplicateProviderID bool
}

// Occupied says whether a pod on the node would be harmed by its deletion and has not been told to end.
func (live LiveNode) Occupied() bool {
	return len(live.Evicted())+len(live.Returned) > 0 ||
		slices.ContainsFunc(live.Ending, func(pod *simulator.Pod) bool { return !pod.Terminating() })
}

// Read reads the node before its pods, so a taint that it finds was there before the list.
func (r NodeReader) Read(ctx context.Context, drain ledger.Drain) (LiveNode, error) {
	node, err := r.Client.CoreV1().Nodes().Get(ctx, drain.Node, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return LiveNode{}, fmt.Errorf("reading node %s: %w", drain.Node, err)
	}
	compact := &simulator.Node{}
	reused := err == nil && node.Spec.ProviderID != drain.Instance
	if err == nil && !reused {
		compact = simulator.NewNode(node)
	} else {
		node = nil
	}
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", drain.Node).String()}
	list, err := r.Client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		return LiveNode{}, fmt.Errorf("listing the pods of node %s: %w", drain.Node, err)
	}
	var pods []*simulator.Pod
	for i := range list.Items {
		pod, err := recovery.Get(func() (*simulator.Pod, error) { return r.Interner.Pod(&list.Items[i]), nil })
		if err != nil {
			pod = observe.StandInPod(r.Interner, &list.Items[i])
		}
		if pod != nil {
			pods = append(pods, pod)
		}
	}
	v := r.Views.Recent()
	rules := drainrule.Rules{Options: r.Rules, Workloads: v.Workloads, Now: time.Now()}
	live := LiveNode{Node: node, NameReused: reused, DrainSet: rules.ClassifyDraining(compact, pods, drain)}
	if newest := v.NodeOf(drain.Instance); newest != nil {
		live.DuplicateProviderID = newest.DuplicateProviderID || newest.Name != drain.Node
	}
	return live, nil
}
