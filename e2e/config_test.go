//go:build e2e

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestAnInvalidEditKeepsTheLastGoodConfiguration(t *testing.T) {
	s := newStory(t, group("blue", ownShard))
	s.start(3)
	replicasWithValidConfig := metric("shardscaler_config_valid")
	s.configure("shards: {blue: {mode: down-only}}")
	s.deploy(1, app("web"))

	// Neither its valid first line nor an empty configuration may take effect: both would buy a node.
	const typo = "shards: {blue: {mode: both}}\ngroups: [{match: blue, ignoreDaemonSets: true}]"
	const hint = `nearest known one is "ignoreDaemonSetsUtilization"`
	validate := exec.Command(harness.Binary(t), "validate", "-")
	validate.Stdin = strings.NewReader(typo)
	if output, err := validate.CombinedOutput(); err == nil || !strings.Contains(string(output), hint) {
		t.Errorf("validate said %q (%v), want a failure with %q", output, err, hint)
	}
	s.writeConfig(typo)
	s.until(event("ConfigInvalid", hint))
	s.settles(replicasWithValidConfig.is(0), pending("web").is(1), bought("*").is(0))

	// No replica is left that has seen the good version.
	s.stop(s.awake...)
	s.start(3)
	s.settles(replicasWithValidConfig.is(0), bought("*").is(0))

	s.configure("shards: {blue: {mode: both}}")
	s.until(replicasWithValidConfig.is(3), running("web").is(1), bought("*").is(1))
}

func TestOptionsComeFromFlagsThenTheProviderThenTheRules(t *testing.T) {
	one := func(name string, o provider.Options) sim.GroupConfig { return group(name, startingWith(1), options(o)) }
	ignoring := provider.Options{IgnoreDaemonSetsUtilization: new(true)}
	s := newStory(t,
		one("kept-by-flag", provider.Options{}),
		one("gone-by-provider", ignoring),
		one("kept-by-rule", ignoring),
		one("gone-by-rule", provider.Options{IgnoreDaemonSetsUtilization: new(false)}),
		one("gone-by-last-rule", provider.Options{}),
		one("gone-by-threshold", provider.Options{ScaleDownUtilizationThreshold: new(0.8)}),
		one("kept-by-time", provider.Options{ScaleDownUnneededTime: duration(forever)}),
		group("kept-by-gpus", startingWith(1), inPool("gpu"), withGPUs(4), options(provider.Options{ScaleDownUtilizationThreshold: new(0.8)})),
		group("gone-by-gpus", startingWith(1), inPool("gpu"), withGPUs(4), options(provider.Options{ScaleDownGPUUtilizationThreshold: new(0.8)})),
	)
	// DaemonSets take three quarters of every node's cores and GPUs.
	s.daemonSet(app("agent", cpu("3")))
	s.daemonSet(app("gpu-agent", cpu("0"), gpus("3"), onPool("gpu")))
	s.until(running("*").is(11))
	rules := `groups:
- {match: kept-by-rule, ignoreDaemonSetsUtilization: false}
- {match: "*-last-rule", ignoreDaemonSetsUtilization: false}
- {match: "gone-*-rule", ignoreDaemonSetsUtilization: true}
- {match: kept-by-time, ignoreDaemonSetsUtilization: true}`
	s.configure(rules)
	s.start(3, briskScaleDown)
	s.settles(nodes("gone-*").is(0), everTainted("kept-*", drainTaint).is(0), tainted("kept-by-time", softTaint).is(1))

	s.configure(rules, "- {match: kept-by-time, scaleDownUnneededTime: 1s}")
	s.until(removed("kept-by-time").is(1), nodes("kept-*").is(3))
}

func TestMirrorPodsAndTheDelayAfterAddArePerGroup(t *testing.T) {
	s := newStory(t, group("counting", startingWith(1)), group("ignoring", startingWith(1)), group("patient"), group("hasty"))
	for _, name := range []string{"counting", "ignoring"} {
		s.placeBare(app(name, cpu("3"), annotated(corev1.MirrorPodAnnotationKey, "static")), name)
	}
	s.configure("groups: [{match: ignoring, ignoreMirrorPodsUtilization: true}, {match: patient, scaleDownDelayAfterAdd: 1h}]")
	s.deploy(1, app("job-1", onPool("patient")))
	s.deploy(1, app("job-2", onPool("hasty")))
	s.start(3, briskScaleDown)
	s.until(running("job-*").is(2))

	s.scale("job-1", 0)
	s.scale("job-2", 0)
	s.settles(removed("ignoring").is(1), removed("hasty").is(1), everTainted("*", drainTaint).is(2))
}

func TestAZeroOrMaxGroupComesAndGoesWhole(t *testing.T) {
	s := newStory(t, group("slice", maxSize(3)))
	s.configure("groups: [{match: slice, zeroOrMaxNodeScaling: true}]")
	s.start(3, briskScaleDown)

	s.deploy(1, app("trainer", wholeNode))
	s.settles(running("trainer").is(1), nodes("slice").is(3), everTainted("*", drainTaint).is(0))
	s.scale("trainer", 0)
	s.until(nodes("slice").is(0), bought("slice").is(3))
}
