package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom/buffers"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Scope says how much of a cluster is read.
type Scope int

// Each scope includes those before it.
const (
	// Stored is the ConfigMaps and Leases.
	Stored Scope = iota
	// Outline adds the nodes and the pending pods.
	Outline
	// Overview adds the CapacityBuffers, and if there is any headroom to measure, the bound pods.
	Overview
	Whole
)

// Cluster is read, and never written to.
type Cluster struct {
	API    *rest.Config
	Client kubernetes.Interface
	// StateNamespace is searched for if it is empty, starting at Namespace.
	StateNamespace, Namespace string
}

// Take lists the objects, and scrubs them.
func (c Cluster) Take(ctx context.Context, scope Scope) (*Snapshot, error) {
	taken, err := c.take(ctx, scope)
	if err == nil && scope == Whole {
		err = taken.listDeployments(ctx, c.Client)
	}
	return taken.Snapshot, cmp.Or(err, ctx.Err())
}

// capture is a snapshot, and where each of its lists ended.
type capture struct {
	*Snapshot
	lists        []listed
	hasBoundPods bool
}

type listed struct {
	observe.Source
	version string
}

// take reads the shared state before the cluster, as a view requires.
func (c Cluster) take(ctx context.Context, scope Scope) (*capture, error) {
	taken := &capture{Snapshot: &Snapshot{}}
	namespace, err := c.findStateNamespace(ctx)
	if err == nil && namespace != "" {
		leases := observe.NewSource(c.Client.CoordinationV1().RESTClient(), "leases", namespace, metav1.ListOptions{})
		err = taken.list(ctx, observe.StateSource(c.Client, namespace), leases)
	}
	taken.Time = time.Now().UTC()
	if err != nil {
		return taken, err
	}
	found, err := taken.Installation()
	if err != nil {
		return taken, err
	}
	var sources []observe.Source
	for _, name := range []string{config.LiveName, config.PrioritiesName} {
		sources = append(sources, observe.ConfigMapSource(c.Client, found.Options.Namespace, name))
	}
	if err := taken.list(ctx, sources...); err != nil || scope == Stored {
		return taken, err
	}
	if scope >= Overview {
		taken.takeBuffers(ctx, c.API)
	}
	taken.hasBoundPods = scope == Whole || scope == Overview && taken.hasHeadroom()
	if err := taken.list(ctx, c.sources(scope, taken.hasBoundPods)...); err != nil {
		return taken, err
	}
	client, err := optional.NewClient(c.API)
	if err == nil {
		taken.listOptional(ctx, client, found.Options, scope)
	}
	return taken, err
}

// sources returns the built-in resources of a scope.
func (c Cluster) sources(scope Scope, boundPods bool) []observe.Source {
	all := observe.Sources(c.Client)
	if scope == Whole {
		return all
	}
	var pods metav1.ListOptions
	if !boundPods {
		pods.FieldSelector = "spec.nodeName="
	}
	all = slices.DeleteFunc(all, func(s observe.Source) bool { return s.Resource != "nodes" && s.Resource != "resourceslices" })
	return append(all, observe.NewSource(c.Client.CoreV1().RESTClient(), "pods", "", pods))
}

// hasHeadroom is also true of an invalid live configuration, since the last valid one may have some.
func (s *Snapshot) hasHeadroom() bool {
	return len(s.Buffers) > 0 || slices.ContainsFunc(All[*corev1.ConfigMap](s), func(c *corev1.ConfigMap) bool {
		if c.Name != config.LiveName {
			return false
		}
		text, err := observe.Entry(c, config.LiveKey)
		if err != nil {
			return true
		}
		live, err := config.Parse([]byte(text))
		return err != nil || len(live.Headroom) > 0
	})
}

// findStateNamespace returns the namespace of the shared state, or nothing. It goes on past places where it may not look.
func (c Cluster) findStateNamespace(ctx context.Context) (string, error) {
	if c.StateNamespace != "" {
		return c.StateNamespace, nil
	}
	var refusal error
	for _, place := range []string{c.Namespace, metav1.NamespaceAll, config.Defaults().Namespace} {
		list, err := c.Client.CoreV1().ConfigMaps(place).List(ctx, metav1.ListOptions{LabelSelector: ledger.Label})
		switch {
		case apierrors.IsForbidden(err):
			refusal = err
		case err != nil:
			return "", err
		case len(list.Items) > 0 || place == metav1.NamespaceAll:
			var namespaces []string
			for _, configMap := range list.Items {
				namespaces = append(namespaces, configMap.Namespace)
			}
			namespace, err := onlyOne(namespaces)
			if err != nil {
				err = fmt.Errorf("%w: choose one with --state-namespace", err)
			}
			return namespace, err
		}
	}
	return "", fmt.Errorf("cannot search for shardscaler's state, so give --state-namespace: %w", refusal)
}

func (taken *capture) list(ctx context.Context, sources ...observe.Source) error {
	for _, s := range sources {
		version, err := s.Each(ctx, taken.add)
		if err != nil {
			return fmt.Errorf("cannot list %s: %w", s.Resource, err)
		}
		taken.lists = append(taken.lists, listed{s, version})
	}
	return nil
}

// listDeployments does without the permission, which only surge needs. A pod that needs one is then explained as unread.
func (taken *capture) listDeployments(ctx context.Context, client kubernetes.Interface) error {
	if err := taken.list(ctx, observe.DeploymentSource(client)); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (taken *capture) add(o Object) {
	if _, isLease := o.(*coordinationv1.Lease); !isLease || strings.HasPrefix(o.GetName(), "shardscaler-") {
		scrub(o)
		taken.put(o)
	}
}

func (taken *capture) takeBuffers(ctx context.Context, api *rest.Config) {
	rules := buffers.Read(ctx, api, func(buffer corev1.ObjectReference, err error) {
		if buffer.Name != "" {
			err = fmt.Errorf("CapacityBuffer %s/%s: %w", buffer.Namespace, buffer.Name, err)
		}
		taken.notef("the headroom may not be as the replicas see it: %v", err)
	})
	for _, rule := range rules {
		scrub(rule.Whole)
		taken.Buffers = append(taken.Buffers, Buffer{Name: rule.Name, Count: rule.Count, Pod: rule.Whole})
	}
}
