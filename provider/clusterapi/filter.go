package clusterapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
)

// filter is one value of --node-group-auto-discovery. A group must meet all its terms.
type filter struct {
	namespace, cluster string
	labels             labels.Selector
}

// filters admit a group that meets any of them, or every group if there are none.
type filters []filter

// CheckAutoDiscovery returns the error that New would for these values of --node-group-auto-discovery.
func CheckAutoDiscovery(values []string) error {
	_, err := parseFilters(values)
	return err
}

func parseFilters(values []string) (filters, error) {
	var all filters
	for _, value := range values {
		f, err := parseFilter(value)
		if err != nil {
			return nil, fmt.Errorf("--node-group-auto-discovery=%q: %w", value, err)
		}
		all = append(all, f)
		if f.namespace != "" && f.namespace != all.namespace() {
			klog.Warningf("--node-group-auto-discovery=%q finds nothing: only the first namespace named, %s, is watched",
				value, all.namespace())
		}
	}
	return all, nil
}

func parseFilter(value string) (filter, error) {
	f := filter{labels: labels.Everything()}
	terms, ours := strings.CutPrefix(strings.TrimSpace(value), "clusterapi:")
	if !ours {
		return f, errors.New("want clusterapi:key=value, with commas between the terms")
	}
	for term := range entries(terms) {
		key, wanted, paired := cutPair(term, "=")
		switch {
		case !paired:
			return f, fmt.Errorf("want key=value, not %q", term)
		case key == "namespace" && wanted != "" && len(validation.IsDNS1123Label(wanted)) > 0:
			return f, fmt.Errorf("%q is not the name of a namespace", wanted)
		case key == "namespace":
			f.namespace = wanted
		case key == "clusterName":
			f.cluster = wanted
		default:
			label, err := labels.NewRequirement(key, selection.Equals, []string{wanted})
			if err != nil {
				return f, err
			}
			f.labels = f.labels.Add(*label)
		}
	}
	return f, nil
}

// namespace is the one to watch. Cluster Autoscaler never saw the groups of a second, and they belong to another Cluster.
func (all filters) namespace() string {
	for _, f := range all {
		if f.namespace != "" {
			return f.namespace
		}
	}
	return metav1.NamespaceAll
}

func (all filters) admit(g *group, cluster string) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(f filter) bool {
		return (f.namespace == "" || f.namespace == g.Namespace) && (f.cluster == "" || f.cluster == cluster) &&
			f.labels.Matches(labels.Set(g.Labels))
	})
}
