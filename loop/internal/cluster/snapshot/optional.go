package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// listOptional goes on without an API that cannot be read. The Whole has even those that the replicas do not watch, since plan may turn them on.
func (taken *capture) listOptional(ctx context.Context, client *optional.Client, o config.Options, scope Scope) {
	for _, api := range optional.All {
		enabled := slices.Contains(optional.Enabled(o), api)
		if !enabled && scope != Whole {
			continue
		}
		if err := taken.list(ctx, observe.OptionalSource(client, api)); err != nil && enabled {
			taken.notef("the %ss are left out: %v", api.Kind, err)
		}
	}
}

// readOptional checks only the spelling of a manifest. The view reports any other fault, as the replicas would.
func (r *fileReader) readOptional(document []byte, kind schema.GroupVersionKind, api *optional.API) error {
	o := &optional.Object{}
	if err := utiljson.Unmarshal(document, &o.Object); err != nil {
		return fmt.Errorf("%s: %w", kind.Kind, err)
	}
	o.SetGroupVersionKind(kind)
	o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
	if o.GetName() == "" {
		return errors.New(kind.Kind + ": it has no metadata.name")
	}
	namespace := ""
	if api.Namespaced {
		namespace = cmp.Or(o.GetNamespace(), r.Namespace)
	}
	o.SetNamespace(namespace)
	manifest := r.Added || o.GetUID() == ""
	if manifest && o.GetResourceVersion() == "" {
		if err := api.CheckSpelling(o); err != nil {
			return fmt.Errorf("%s %s: %w", kind.Kind, o.GetName(), err)
		}
	}
	r.keep(o, manifest)
	return nil
}

// scrubOptional keeps the fields that the API declares.
func scrubOptional(o *optional.Object) {
	kept := map[string]any{}
	for _, field := range slices.Concat([]string{"apiVersion", "kind", "metadata"}, optional.Find(o.GroupVersionKind()).Fields) {
		path := strings.Split(field, ".")
		if value, found, _ := unstructured.NestedFieldNoCopy(o.Object, path...); found {
			_ = unstructured.SetNestedField(kept, value, path...) // It fails only where one field is inside another.
		}
	}
	o.Object = kept
	if apiOf(o) == optional.PodTemplates {
		scrubPodTemplate(o)
	}
}

// scrubPodTemplate drops what cannot be read as well, since that could hold anything.
func scrubPodTemplate(o *optional.Object) {
	var template corev1.PodTemplateSpec
	var scrubbed map[string]any
	if optional.Decode(o.Object["template"], &template) == nil {
		scrubPodSpec(&template.Spec)
		scrubbed, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&template) // It fails only for what is no struct.
	}
	o.Object["template"] = scrubbed
}
