package nodegroup

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// maxOutdatedReasons keeps a provider that has another text for each instance from filling the record.
	maxOutdatedReasons = 10
	otherReasons       = "its provider says so"
)

// varyingNames are the names of labels, under any prefix and in lower case, that say nothing of whether a node is up to date.
var varyingNames = []string{
	// Each node has its own.
	"hostname", "instance-id", "machine-name",
	// A template shows one of the places, and one of the kinds of capacity, that the group launches in.
	"zone", "zone-id", "region", "eniconfig", "capacity-type", "capacitytype", "lifecycle",
}

// guessedLabels are those that providers fill in with amd64 and linux when they do not know.
var guessedLabels = []string{corev1.LabelArchStable, corev1.LabelOSStable}

// expectedLabels returns the labels of a provider's template by which outdated nodes can be told.
func expectedLabels(template *corev1.Node, varying []string) map[string]string {
	expected := map[string]string{}
	for key, value := range template.Labels {
		stable := cmp.Or(provider.BetaLabels[key], key)
		repeatsStable := stable != key && template.Labels[stable] != ""
		varies := slices.Contains(varying, stable) || slices.Contains(guessedLabels, stable) ||
			slices.Contains(varyingNames, strings.ToLower(path.Base(key)))
		if !repeatsStable && !varies && !placeholder(value, template.Name) {
			expected[key] = value
		}
	}
	return expected
}

// placeholder is true of a template's label value that no real node is meant to have.
func placeholder(value, templateName string) bool {
	return value == "" || value == templateName || len(validation.IsValidLabelValue(value)) > 0
}

// trackOutdated notes which of the record's instances the provider calls outdated.
func (u *recordUpdate) trackOutdated() {
	if u.groupState.OutdatedUnknown {
		return
	}
	byReason := map[string][]string{}
	for _, instance := range u.groupState.Instances {
		if instance.Outdated != "" && u.record.Lists(instance.ID) {
			reason := truncate(instance.Outdated)
			byReason[reason] = append(byReason[reason], instance.ID)
		}
	}
	var outdated []ledger.OutdatedInstances
	for i, reason := range slices.Sorted(maps.Keys(byReason)) {
		if i < maxOutdatedReasons {
			outdated = append(outdated, ledger.OutdatedInstances{Reason: reason})
		} else if i == maxOutdatedReasons {
			outdated = append(outdated, ledger.OutdatedInstances{Reason: otherReasons})
		}
		last := &outdated[len(outdated)-1]
		last.Instances = append(last.Instances, byReason[reason]...)
	}
	for _, same := range outdated {
		slices.Sort(same.Instances)
	}
	u.record.Outdated = outdated
}
