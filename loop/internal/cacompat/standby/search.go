package standby

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
)

const (
	// fromCache lets the API server answer from memory. To list by name or label, it would read every object from etcd.
	fromCache = "0"
	// podSearchInterval is the time between searches by pod, which cost the server more than those by Lease.
	podSearchInterval = 10 * time.Second
)

// podSelectors match the pods of Cluster Autoscaler's example manifests, and of its chart.
var podSelectors = []string{
	"app=cluster-autoscaler",
	"app.kubernetes.io/name in (cluster-autoscaler,aws-cluster-autoscaler,clusterapi-cluster-autoscaler,externalgrpc-cluster-autoscaler,mcm-cluster-autoscaler)",
}

// candidates has the namespaces that may hold the Lease. With each is what shows that
// a Cluster Autoscaler uses it, or "" if that is only a guess.
type candidates map[string]string

// search looks for the Lease in all namespaces. Cluster Autoscaler keeps it in the cluster that it
// scales, so one that runs here and scales another cluster has none here.
type search struct {
	client kubernetes.Interface
	name   string

	// known is false until a search has succeeded, and err is that of the last.
	known bool
	err   error
	found candidates
	// podsListed is when pods last stood in for a list of Leases that was forbidden.
	podsListed time.Time
}

// refresh keeps the last result if it fails.
func (s *search) refresh(ctx context.Context) {
	if time.Since(s.podsListed) < podSearchInterval {
		return
	}
	request, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	found, err := s.byLease(request)
	if apierrors.IsForbidden(err) {
		if s.podsListed.IsZero() {
			klog.FromContext(ctx).Info("Looking for Cluster Autoscaler's pods, since its Lease may not be listed in all namespaces", "lease", s.name)
		}
		s.podsListed = time.Now()
		found, err = s.byPod(request)
	}
	if err == nil {
		s.known, s.found = true, found
	} else if s.known && s.err == nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot search for Cluster Autoscaler; the last result stands")
	}
	s.err = err
}

func (s *search) byLease(ctx context.Context) (candidates, error) {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", s.name).String(), ResourceVersion: fromCache}
	list, err := s.client.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, named)
	if err != nil {
		return nil, err
	}
	found := candidates{}
	for _, lease := range list.Items {
		found[lease.Namespace] = "it has left a Lease"
	}
	return found, nil
}

func (s *search) byPod(ctx context.Context) (candidates, error) {
	found := candidates{metav1.NamespaceSystem: ""} // The default of one that runs outside the cluster.
	for _, selector := range podSelectors {
		list, err := s.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: fromCache})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			found.addPod(&list.Items[i])
		}
	}
	return found, nil
}

func (l candidates) addPod(pod *corev1.Pod) {
	ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if ended || pod.Spec.NodeName == "" {
		return
	}
	for _, container := range pod.Spec.Containers {
		// A replica may run under Cluster Autoscaler's manifest, labels and command included.
		if strings.Contains(container.Image, "shardscaler") || !strings.Contains(container.Image+strings.Join(container.Command, " "), "autoscaler") {
			continue
		}
		namespace, kubeconfig := readFlags(slices.Concat(container.Command, container.Args))
		if strings.Contains(namespace, "$(") {
			namespace = pod.Namespace // What such a variable nearly always holds.
		}
		switch _, listed := l[namespace]; {
		case kubeconfig == "":
			l[namespace] = "pod " + pod.Namespace + "/" + pod.Name + " runs it"
		case !listed:
			l[namespace] = "" // Most likely it scales another cluster. Only a Lease here would show otherwise.
		}
	}
}

// readFlags returns Cluster Autoscaler's --namespace and --kubeconfig.
func readFlags(args []string) (namespace, kubeconfig string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVar(&namespace, "namespace", metav1.NamespaceSystem, "")
	flags.StringVar(&kubeconfig, "kubeconfig", "", "")
	_ = flags.Parse(args) // With arguments that fail here, it does not start.
	return namespace, kubeconfig
}
