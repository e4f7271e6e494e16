package flags

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// prerequisite is something without which some flags do nothing.
type prerequisite struct {
	flags []string
	met   bool
	// otherwise completes "has no effect".
	otherwise string
}

func (s *Settings) prerequisites() []prerequisite {
	ratios := []string{"memory-difference-ratio", "max-allocatable-difference-ratio", "max-free-difference-ratio"}
	// The commands are given no provider.
	onlyFor := func(providers []string, flags ...string) prerequisite {
		return prerequisite{flags, s.CloudProvider == "" || slices.Contains(providers, s.CloudProvider), "with --cloud-provider=" + s.CloudProvider}
	}
	return []prerequisite{
		{[]string{"grpc-expander-url", "grpc-expander-cert"}, strings.Contains(s.ScaleUp.Expanders, "grpc"), "without grpc in --expander"},
		{append([]string{"balancing-ignore-label", "balancing-label"}, ratios...), s.ScaleUp.Balance.Enabled, "without --balance-similar-node-groups"},
		{ratios, len(s.ScaleUp.Balance.OnlyLabels) == 0, "with --balancing-label"},
		{
			[]string{"provisioning-request-initial-backoff-time", "provisioning-request-max-backoff-time", "check-capacity-processor-instance"},
			s.Demand.Requests.Enabled, "without --enable-provisioning-requests",
		},
		{[]string{"blocking-system-pod-distruption-timeout"}, s.Rules.SkipSystemPods, "with --skip-nodes-with-system-pods=false"},
		{[]string{"min-replica-count"}, s.Rules.SkipCustomControllers, "with --skip-nodes-with-custom-controller-pods=false"},
		{[]string{"scale-down-unready-time"}, s.ScaleDown.UnreadyEnabled, "with --scale-down-unready-enabled=false"},
		onlyFor([]string{"aws", "mcm"}, "nodes"),
		onlyFor([]string{"aws", "clusterapi"}, "node-group-auto-discovery"),
		onlyFor([]string{"aws"}, "aws-use-static-instance-list"),
		onlyFor([]string{"clusterapi"}, "clusterapi-cloud-config-authoritative"),
		onlyFor([]string{"mcm"}, "control-apiserver-qps", "control-apiserver-burst", "target-apiserver-qps", "target-apiserver-burst"),
	}
}

// ineffectiveFlags has a message for each honoured flag that is given, and has no effect.
func (s *Settings) ineffectiveFlags(set *pflag.FlagSet) (messages []string) {
	prerequisites := s.prerequisites()
	set.Visit(func(f *pflag.Flag) {
		unmet := slices.IndexFunc(prerequisites, func(p prerequisite) bool { return !p.met && slices.Contains(p.flags, f.Name) })
		if unmet >= 0 && !atDefault(f) {
			messages = append(messages, fmt.Sprintf("--%s has no effect %s.", f.Name, prerequisites[unmet].otherwise))
		}
	})
	return slices.Concat(messages,
		impossibleKeys("startup-taint", s.Health.StartupTaints), impossibleKeys("status-taint", s.Health.StatusTaints),
		impossibleKeys("balancing-ignore-label", s.ScaleUp.Balance.IgnoreLabels))
}

// impossibleKeys finds values such as a=b:NoSchedule or a,b. They are not refused, because Cluster Autoscaler starts with them.
func impossibleKeys(flag string, keys []string) (messages []string) {
	for _, key := range keys {
		if len(validation.IsQualifiedName(key)) > 0 {
			messages = append(messages, fmt.Sprintf("--%s=%q has no effect. Give it one key, without a value or an effect.", flag, key))
		}
	}
	return messages
}

// commaLists are the flags that take a list in one value. Repeating one looks like adding to it, but the last value wins.
var commaLists = []string{"expander", "drain-priority-config"}

// replacedLists has a message for each value of such a flag that a later one replaces. The set must have parsed args already.
func replacedLists(set *pflag.FlagSet, args []string) (messages []string) {
	last := map[string]string{}
	_ = set.ParseAll(args, func(f *pflag.Flag, value string) error { // It has succeeded before.
		if earlier := last[f.Name]; earlier != "" && slices.Contains(commaLists, f.Name) && !strings.Contains(value, earlier) {
			messages = append(messages, fmt.Sprintf("--%[1]s=%[2]s has no effect, because --%[1]s=%[3]s replaces it. Give one list, separated by commas.", f.Name, earlier, value))
		}
		last[f.Name] = value
		return nil
	})
	return messages
}
