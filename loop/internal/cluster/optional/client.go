package optional

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Client makes the requests for optional APIs, and remembers which of them the cluster refuses.
type Client struct {
	objects dynamic.Interface
	raw     rest.Interface

	mu       sync.Mutex
	problems map[*API]refusals
}

// refusals says why each kind of request last failed for good. It is empty for one that has since succeeded.
type refusals struct{ list, watch, status string }

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return &Client{objects: dynamic.New(raw), raw: raw, problems: map[*API]refusals{}}, err
}

// List lists all namespaces. The error is NotFound if the API is not served.
func (c *Client) List(ctx context.Context, api *API, options metav1.ListOptions) (list runtime.Object, err error) {
	resource, err := c.served(ctx, api)
	if err == nil {
		list, err = c.objects.Resource(resource).List(ctx, options)
	}
	c.note(api, err, func(r *refusals) { r.list = whyUnreadable(api, err) })
	return list, err
}

// Watch is as List.
func (c *Client) Watch(ctx context.Context, api *API, options metav1.ListOptions) (watcher watch.Interface, err error) {
	resource, err := c.served(ctx, api)
	if err == nil {
		watcher, err = c.objects.Resource(resource).Watch(ctx, options)
	}
	c.note(api, err, func(r *refusals) {
		r.watch = whyUnreadable(api, err)
		if err == nil && options.SendInitialEvents != nil {
			r.list = "" // Such a watch stands in for a list.
		}
	})
	return watcher, err
}

// served asks discovery for the version to use. A list would not tell, since authorization refuses even a kind that does not exist.
func (c *Client) served(ctx context.Context, api *API) (schema.GroupVersionResource, error) {
	resource := schema.GroupVersionResource{Group: api.Group, Version: api.Versions[0], Resource: api.Resource}
	if api.Group == "" {
		return resource, nil
	}
	var group metav1.APIGroup
	if err := c.discover(ctx, &group, api.Group); err != nil {
		return resource, err
	}
	for _, version := range api.Versions {
		if !slices.ContainsFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.Version == version }) {
			continue
		}
		var page metav1.APIResourceList
		if err := c.discover(ctx, &page, api.Group, version); err != nil {
			return resource, err
		}
		if slices.ContainsFunc(page.APIResources, func(r metav1.APIResource) bool { return r.Name == api.Resource }) {
			resource.Version = version
			return resource, nil
		}
	}
	return resource, apierrors.NewNotFound(resource.GroupResource(), "")
}

func (c *Client) discover(ctx context.Context, into any, path ...string) error {
	text, err := c.raw.Get().AbsPath("/apis").Suffix(path...).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// UpdateStatus has edit change an object's status, and makes a conditional update if that has an effect. S declares
// the fields that edit may change, and the others are kept. If the object has since been changed or deleted, nothing
// is written and there is no error: the caller's watch will bring the news.
func UpdateStatus[S any](ctx context.Context, c *Client, api *API, object *Object, edit func(*S)) error {
	var status S
	_ = Decode(object.Object["status"], &status) // What is malformed is overwritten.
	var before, after map[string]any
	if err := Decode(status, &before); err != nil {
		return err
	}
	edit(&status)
	if err := Decode(status, &after); err != nil || equality.Semantic.DeepEqual(before, after) {
		return err
	}
	updated := object.DeepCopy()
	others, _ := updated.Object["status"].(map[string]any)
	for field, value := range others {
		if _, declared := before[field]; !declared && after[field] == nil {
			after[field] = value
		}
	}
	updated.Object["status"] = after

	resource := object.GroupVersionKind().GroupVersion().WithResource(api.Resource)
	_, err := c.objects.Resource(resource).Namespace(object.GetNamespace()).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	c.note(api, err, func(r *refusals) {
		r.status = ""
		if apierrors.IsForbidden(err) {
			r.status = fmt.Sprintf("the status of a %s cannot be written: allow the replicas to update %s/status in the API group %s",
				api.Kind, api.Resource, api.Group)
		}
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Delete removes an object, unless it has since been changed or deleted.
func (c *Client) Delete(ctx context.Context, api *API, object *Object) error {
	resource := object.GroupVersionKind().GroupVersion().WithResource(api.Resource)
	unchanged := metav1.NewRVDeletionPrecondition(object.GetResourceVersion())
	err := c.objects.Resource(resource).Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), *unchanged)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Readable is false while the API is known to be missing or forbidden.
func (c *Client) Readable(api *API) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.problems[api].list == "" && c.problems[api].watch == ""
}

func whyUnreadable(api *API, err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Sprintf("no %s can be read: allow the replicas to list and watch %s", api.Kind, api)
	case apierrors.IsNotFound(err) && api.Flag != "":
		return fmt.Sprintf("%s is set, but the cluster does not serve %s: install its CustomResourceDefinition", api.Flag, api)
	}
	return ""
}

// note takes in a definite answer. An outage says nothing about the API.
func (c *Client) note(api *API, err error, edit func(*refusals)) {
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.problems[api]
	edit(&r)
	c.problems[api] = r
}

// Problems has one sentence for each API that is missing although its flag is set, or for which a permission is. They are sorted.
func (c *Client) Problems() (all []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.problems {
		if problem := cmp.Or(r.list, r.watch, r.status); problem != "" {
			all = append(all, problem)
		}
	}
	slices.Sort(all)
	return all
}
