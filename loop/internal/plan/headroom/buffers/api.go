package buffers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

const (
	bufferKind     = "CapacityBuffer"
	requestTimeout = 30 * time.Second
	// fromCache lets the API server answer without asking etcd.
	fromCache = "0"
)

var (
	bufferResource = schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1beta1", Resource: "capacitybuffers"}

	errNotServed = errors.New("the cluster has no such kind")
)

type api struct {
	objects dynamic.Interface
	raw     rest.Interface
}

func newAPI(config *rest.Config) (api, error) {
	config = dynamic.ConfigFor(config)
	config.Timeout = requestTimeout
	raw, err := rest.UnversionedRESTClientFor(config)
	return api{objects: dynamic.New(raw), raw: raw}, err
}

// outage is a failed request that says nothing about the object asked for.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func isOutage(err error) bool { return errors.As(err, &outage{}) }

// markOutage marks every error as an outage, but for a definite refusal.
func markOutage(err error) error {
	if err == nil {
		return nil
	}
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		switch status.Status().Code {
		case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
			return err
		}
	}
	return outage{err}
}

// listBuffers returns nothing, and no error, where the CRD is not installed.
func (a api) listBuffers(ctx context.Context) ([]unstructured.Unstructured, error) {
	list, err := a.objects.Resource(bufferResource).List(ctx, metav1.ListOptions{ResourceVersion: fromCache})
	switch {
	case err == nil:
		return list.Items, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err): // Authorization comes first, even for a kind that does not exist.
		if _, missing := a.resourceIn(ctx, bufferResource.GroupVersion(), bufferKind); errors.Is(missing, errNotServed) {
			return nil, nil
		}
	}
	return nil, markOutage(err)
}

func (a api) get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string,
	into any, subresource ...string) error {
	if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return fmt.Errorf("invalid name %q", name)
	}
	options := metav1.GetOptions{ResourceVersion: fromCache}
	object, err := a.objects.Resource(resource).Namespace(namespace).Get(ctx, name, options, subresource...)
	if err != nil {
		return markOutage(err)
	}
	return optional.Decode(object.Object, into)
}

// resourceFor finds a kind in the first of its group's versions that has it.
func (a api) resourceFor(ctx context.Context, kind schema.GroupKind) (schema.GroupVersionResource, error) {
	var group metav1.APIGroup
	if err := a.discover(ctx, &group, kind.Group); err != nil {
		return schema.GroupVersionResource{}, err
	}
	for _, version := range group.Versions {
		resource, err := a.resourceIn(ctx, schema.GroupVersion{Group: kind.Group, Version: version.Version}, kind.Kind)
		if !errors.Is(err, errNotServed) {
			return resource, err
		}
	}
	return schema.GroupVersionResource{}, errNotServed
}

func (a api) resourceIn(ctx context.Context, version schema.GroupVersion, kind string) (schema.GroupVersionResource, error) {
	var list metav1.APIResourceList
	if err := a.discover(ctx, &list, version.Group, version.Version); err != nil {
		return schema.GroupVersionResource{}, err
	}
	for _, resource := range list.APIResources {
		if resource.Kind == kind && !strings.Contains(resource.Name, "/") {
			return version.WithResource(resource.Name), nil
		}
	}
	return schema.GroupVersionResource{}, errNotServed
}

// discover reads one page of discovery, where a REST mapper would read them all.
func (a api) discover(ctx context.Context, into any, path ...string) error {
	text, err := a.raw.Get().AbsPath("/apis").Suffix(path...).SetHeader("Accept", "application/json").DoRaw(ctx)
	switch {
	case apierrors.IsNotFound(err):
		return errNotServed
	case err != nil:
		return markOutage(err)
	}
	return json.Unmarshal(text, into)
}
