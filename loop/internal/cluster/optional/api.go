// Package optional reads and writes the kinds that a cluster may lack, such as custom resources. Their objects
// are unstructured, so that one of any version, or a malformed one, never keeps the others from being read.
package optional

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shardscaler/shardscaler/loop/config"
)

// Object is an object of an optional API. One that a watch has delivered is shared, and must not be changed.
type Object = unstructured.Unstructured

// API is a kind that a cluster may lack, or gain at any time.
type API struct {
	Group, Kind, Resource string
	// Versions agree on the Fields. The first that is served is used.
	Versions   []string
	Namespaced bool
	// Fields are the dotted paths that are read, besides the metadata. Snapshots keep no others.
	Fields []string
	// Inner are paths within the Fields that may be absent, so that a typo in one would go unnoticed.
	Inner []string
	// Flag turns the API on, and IsSet reads it. An API without a flag is read wherever it is served, and is not missed elsewhere.
	Flag  string
	IsSet func(config.Options) bool
}

// CapacityQuotas bound the nodes that a label selector picks.
var CapacityQuotas = &API{
	Group: "autoscaling.x-k8s.io", Kind: "CapacityQuota", Resource: "capacityquotas", Versions: []string{"v1beta1", "v1alpha1"},
	Fields: []string{"spec.selector", "spec.limits"},
	Inner:  []string{"spec.selector.matchLabels", "spec.selector.matchExpressions", "spec.limits.resources"},
	Flag:   "--capacity-quotas-enabled", IsSet: func(o config.Options) bool { return o.Limits.CapacityQuotas },
}

// ProvisioningRequests ask for room for all of some pods. PodTemplates and PriorityClasses describe those pods,
// and are watched only for them.
var (
	ProvisioningRequests = &API{
		Group: "autoscaling.x-k8s.io", Kind: "ProvisioningRequest", Resource: "provisioningrequests", Versions: []string{"v1", "v1beta1"},
		Namespaced: true,
		Fields: []string{
			"spec.provisioningClassName", "spec.podSets", "spec.parameters.noRetry", "spec.parameters.processorInstance", "status.conditions",
		},
		Flag: "--enable-provisioning-requests", IsSet: servesRequests,
	}
	PodTemplates = &API{
		Kind: "PodTemplate", Resource: "podtemplates", Versions: []string{"v1"}, Namespaced: true,
		Fields: []string{"template.metadata.labels", "template.spec"},
		Flag:   ProvisioningRequests.Flag, IsSet: servesRequests,
	}
	PriorityClasses = &API{
		Group: "scheduling.k8s.io", Kind: "PriorityClass", Resource: "priorityclasses", Versions: []string{"v1"},
		Fields: []string{"value", "globalDefault", "preemptionPolicy"},
		Flag:   ProvisioningRequests.Flag, IsSet: servesRequests,
	}
)

func servesRequests(o config.Options) bool { return o.Demand.Requests.Enabled }

// The three kinds of PodGroup are Kubernetes' own, that of scheduler-plugins, and Volcano's.
var (
	NativePodGroups = &API{
		Group: "scheduling.k8s.io", Kind: "PodGroup", Resource: "podgroups", Versions: []string{"v1beta1", "v1alpha3", "v1alpha2"}, Namespaced: true,
		Fields: []string{
			"spec.schedulingPolicy", "spec.schedulingConstraints", "spec.disruptionMode", "spec.parentCompositePodGroupName", "spec.resourceClaims",
		},
	}
	CoschedulingPodGroups = &API{
		Group: "scheduling.x-k8s.io", Kind: "PodGroup", Resource: "podgroups", Versions: []string{"v1alpha1"}, Namespaced: true,
		Fields: []string{"spec.minMember"},
	}
	VolcanoPodGroups = &API{
		Group: "scheduling.volcano.sh", Kind: "PodGroup", Resource: "podgroups", Versions: []string{"v1beta1"}, Namespaced: true,
		Fields: []string{"spec.minMember", "spec.minTaskMember", "status.succeeded"},
	}
)

// All has every API that can be watched.
var All = []*API{
	NativePodGroups, CoschedulingPodGroups, VolcanoPodGroups,
	CapacityQuotas,
	ProvisioningRequests,
	PodTemplates,
	PriorityClasses,
}

// Enabled returns the APIs that replicas with these options watch.
func Enabled(o config.Options) []*API {
	return slices.DeleteFunc(slices.Clone(All), func(api *API) bool { return api.Flag != "" && !api.IsSet(o) })
}

// Find returns the API of a kind, or nil.
func Find(kind schema.GroupVersionKind) *API {
	for _, api := range All {
		if api.Group == kind.Group && api.Kind == kind.Kind && slices.Contains(api.Versions, kind.Version) {
			return api
		}
	}
	return nil
}

// String is the name that kubectl takes.
func (a *API) String() string {
	return schema.GroupResource{Group: a.Group, Resource: a.Resource}.String()
}

// Decode reads a part of an object, such as Object["spec"], into a struct that has the fields of interest.
func Decode(part, into any) error {
	text, err := json.Marshal(part)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return describeMismatch(mismatch)
	}
	return err
}

// describeMismatch names the field as a manifest spells it, and what belongs there without Go's types.
func describeMismatch(mismatch *json.UnmarshalTypeError) error {
	var path []string
	for name := range strings.FieldsFuncSeq(mismatch.Field, func(r rune) bool { return r == '.' }) {
		path = append(path, strings.ToLower(name[:1])+name[1:])
	}
	var wanted string
	switch mismatch.Type.Kind() {
	case reflect.Int, reflect.Int32, reflect.Int64:
		wanted = fmt.Sprintf("a whole number of at most %d bits, without quotes", mismatch.Type.Bits())
	case reflect.Bool:
		wanted = "true or false, without quotes"
	case reflect.String:
		wanted = "a string"
	case reflect.Slice:
		wanted = "a list"
	default:
		wanted = "a map"
	}
	return fmt.Errorf("%s must be %s", cmp.Or(strings.Join(path, "."), "it"), wanted)
}
