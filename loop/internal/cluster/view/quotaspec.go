package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	strictjson "sigs.k8s.io/json"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

const (
	// maxQuotaResources and maxResourceName are as in the CRD.
	maxQuotaResources, maxResourceName = 20, 63
	// resourceNodes is the resource of which every node has one.
	resourceNodes corev1.ResourceName = "nodes"
)

// LongExponent finds an exponent that would keep a quantity's parser busy for minutes.
var LongExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// Quota is a CapacityQuota: a bound on the capacity of the nodes that it selects.
type Quota struct {
	Name string
	// Object is for writing the status.
	Object *optional.Object
	// Invalid says why the quota is not enforced. It then has no Limits, and selects nothing.
	Invalid  string
	Selector labels.Selector
	// Limits is sorted by resource.
	Limits []QuotaLimit
}

// QuotaLimit is a Limit whose measure is one resource of a quota's nodes.
type QuotaLimit struct {
	Limit
	Resource corev1.ResourceName
	// Given is the maximum as it was written.
	Given resource.Quantity
}

// NewQuota validates a CapacityQuota.
func NewQuota(object *optional.Object) *Quota {
	q := &Quota{Name: object.GetName(), Object: object}
	if err := q.readSpec(object.Object["spec"]); err != nil {
		q.Invalid, q.Selector, q.Limits = fmt.Sprintf("%.500s", err), labels.Nothing(), nil
	}
	return q
}

func (q *Quota) readSpec(from any) (err error) {
	var spec struct {
		Selector json.RawMessage
		Limits   struct {
			Resources map[corev1.ResourceName]json.RawMessage
		}
	}
	if err := optional.Decode(from, &spec); err != nil || spec.Limits.Resources == nil {
		return errors.New("spec.limits.resources must be a map of resource names to quantities")
	}
	if q.Selector, err = readSelector(spec.Selector); err != nil {
		return fmt.Errorf("spec.selector: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if count := len(spec.Limits.Resources); count > maxQuotaResources {
		return fmt.Errorf("spec.limits.resources has %d names, and may have %d", count, maxQuotaResources)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Limits.Resources)) {
		if len(name) > maxResourceName {
			return fmt.Errorf("spec.limits.resources: the name %.63s... is longer than %d characters", name, maxResourceName)
		}
		text := spec.Limits.Resources[name]
		given, whole := readWholeQuantity(text)
		if !whole {
			return fmt.Errorf("spec.limits.resources[%s] is %.40s, and must be a whole quantity of 0 or more, such as 24 or 96Gi", name, text)
		}
		measure := Measure(string(name) + quotaInfix + q.Name)
		most := math.MaxInt64 / unitsOf(name)
		if given.CmpInt64(most) < 0 {
			most = given.Value()
		}
		q.Limits = append(q.Limits, QuotaLimit{Limit{Measure: measure, Max: most * unitsOf(name)}, name, given})
	}
	return nil
}

// readSelector refuses unknown fields. Labels that are not under matchLabels would otherwise select every node.
func readSelector(text json.RawMessage) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if len(text) > 0 {
		faults, err := strictjson.UnmarshalStrict(text, &selector)
		if err = errors.Join(append(faults, err)...); err != nil {
			return nil, err
		}
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func readWholeQuantity(text json.RawMessage) (amount resource.Quantity, whole bool) {
	if string(text) == "null" || LongExponent.Match(text) || amount.UnmarshalJSON(text) != nil || amount.Sign() < 0 {
		return amount, false
	}
	rounded := amount.DeepCopy()
	rounded.RoundUp(0)
	return amount, rounded.Cmp(amount) == 0
}

// unitsOf returns how many of the units of Totals make one of a resource.
func unitsOf(name corev1.ResourceName) int64 {
	if name == corev1.ResourceCPU {
		return 1000
	}
	return 1
}

// Quantity converts an amount of the limit's measure.
func (l QuotaLimit) Quantity(amount int64) resource.Quantity {
	if l.Resource == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	format := l.Given.Format
	if l.Resource == corev1.ResourceMemory {
		format = resource.BinarySI
	}
	return *resource.NewQuantity(amount, format)
}
