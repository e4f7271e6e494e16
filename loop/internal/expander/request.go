package expander

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/expander/internal/protos"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// request fills in the fields of both the old and the new protocol, since a server does not say which it knows.
func (c *Client) request(ctx context.Context, offers []scaleup.Offer) (*protos.BestOptionsRequest, error) {
	pods, err := c.encodePods(ctx, offers)
	if err != nil {
		return nil, err
	}
	nodes := map[string][]byte{}
	request := &protos.BestOptionsRequest{NodeMap: nodes, NodeBytesMap: nodes}
	for _, offer := range offers {
		id := offer.Group.ID
		node := view.Storable(offer.Group.Template.Node)
		node.Name = "template-node-for-" + id
		nodes[id], err = node.Marshal()
		if err != nil {
			return nil, err
		}
		var encoded [][]byte
		for _, pod := range offer.Pods {
			encoded = append(encoded, pods[pod])
		}
		request.Options = append(request.Options, &protos.Option{NodeGroupId: id, NodeCount: int32(offer.Nodes), Pod: encoded, PodBytes: encoded})
	}
	return request, nil
}

// encodePods reads the offers' pods from the API server, since a replica keeps only what scheduling needs.
// That takes one list for the pending pods, and one for each node that pods are about to leave.
func (c *Client) encodePods(ctx context.Context, offers []scaleup.Offer) (map[*simulator.Pod][]byte, error) {
	wanted, nodes := sets.New[*simulator.Pod](), sets.New[string]()
	for _, offer := range offers {
		wanted.Insert(offer.Pods...)
	}
	for pod := range wanted {
		nodes.Insert(pod.Node)
	}
	listed := map[types.UID]*corev1.Pod{}
	for node := range nodes {
		// Version 0 lets the API server answer from its cache.
		onNode := metav1.ListOptions{ResourceVersion: "0", FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
		list, err := c.pods.Pods(metav1.NamespaceAll).List(ctx, onNode)
		if err != nil {
			return nil, fmt.Errorf("listing the pods to send: %w", err)
		}
		for i := range list.Items {
			listed[list.Items[i].UID] = &list.Items[i]
		}
	}
	encoded := map[*simulator.Pod][]byte{}
	for pod := range wanted {
		whole := listed[pod.UID]
		if whole == nil {
			whole = outline(pod)
		}
		whole.ManagedFields = nil
		text, err := whole.Marshal()
		if err != nil {
			return nil, err
		}
		encoded[pod] = text
	}
	return encoded, nil
}

// outline stands for a pod that the API server does not have, such as a headroom pod.
func outline(pod *simulator.Pod) *corev1.Pod {
	requests := view.ResourceList(pod.Shape.Requests)
	delete(requests, corev1.ResourcePods)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace(), Name: pod.Name, UID: pod.UID},
		Spec: corev1.PodSpec{
			Priority:   new(pod.Shape.Priority),
			Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}
}
