package aws

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func spec(name, version string) string {
	return element("LaunchTemplateName", name) + element("Version", version)
}

func launchedAs(instanceType, name, version string) string {
	return element("InstanceType", instanceType) + element("LaunchTemplate", spec(name, version))
}

// versionIs answers for any version of any launch template.
func versionIs(number int, instanceType string) string {
	data := element("launchTemplateData", element("instanceType", instanceType))
	return element("launchTemplateVersionSet", element("item", element("versionNumber", number), data))
}

// outdatedOf describes and reads the group as its holder does, and returns each instance's reason and the warning.
func outdatedOf(t *testing.T, p provider.Provider) (reasons []string, warning error) {
	t.Helper()
	time.Sleep(10 * time.Second)
	read(t, p)
	description, err := p.Describe(t.Context(), "g")
	expect.NoError(t, err)
	for _, instance := range read(t, p).Instances {
		reasons = append(reasons, instance.Outdated)
	}
	return reasons, description.Warning
}

func TestWhichInstancesAreOutdated(t *testing.T) {
	const behind = "it is from version 6 of launch template base, and the group launches from version 7 of launch template base"
	plain := func(version string) string { return element("LaunchTemplate", spec("base", version)) }
	configured := func(name string) string { return element("LaunchConfigurationName", name) }
	several := mixed(element("InstanceType", "m5.large"), element("InstanceType", "c5.large"),
		element("InstanceType", "m6g.large")+element("LaunchTemplateSpecification", spec("arm", "2")))
	requirements := mixed(element("InstanceRequirements", element("VCpuCount", element("Min", 2)), element("MemoryMiB", element("Min", 1))))
	for name, test := range map[string]struct{ group, instance, want string }{
		"the same version":         {plain("7"), launchedAs("m5.large", "base", "7"), ""},
		"an earlier version":       {plain("7"), launchedAs("m5.large", "base", "6"), behind},
		"the latest":               {plain("$Latest"), launchedAs("m5.large", "base", "7"), ""},
		"behind the latest":        {plain("$Latest"), launchedAs("m5.large", "base", "6"), behind},
		"behind the default":       {plain(""), launchedAs("m5.large", "base", "6"), behind},
		"a version without number": {plain("$Latest"), launchedAs("m5.large", "base", "$Latest"), ""},
		"an attached instance":     {plain("7"), element("InstanceType", "m5.large"), ""},
		"another template": {plain("7"), launchedAs("m5.large", "old", "7"),
			"it is from version 7 of launch template old, and the group launches from version 7 of launch template base"},
		"a type from a removed override": {plain("7"), launchedAs("c5.large", "base", "7"), "the group no longer launches its instance type, c5.large"},
		"the second override":            {several, launchedAs("c5.large", "base", "7"), ""},
		"an override that is behind":     {several, launchedAs("c5.large", "base", "6"), behind},
		"an override's own template":     {several, launchedAs("m6g.large", "arm", "2"), ""},
		"another override's template": {several, launchedAs("m6g.large", "base", "7"),
			"it is from version 7 of launch template base, and the group launches from version 2 of launch template arm"},
		"a type of no override":       {several, launchedAs("r5.large", "base", "7"), "the group no longer launches its instance type, r5.large"},
		"any type under requirements": {requirements, launchedAs("r5.large", "base", "7"), ""},
		"behind under requirements":   {requirements, launchedAs("r5.large", "base", "6"), behind},
		"the same configuration":      {configured("b"), configured("b"), ""},
		"another configuration":       {configured("b"), configured("a"), "it is from launch configuration a, and the group launches from launch configuration b"},
		"a deleted configuration":     {configured("b"), "", "it is from an unknown launch configuration, and the group launches from launch configuration b"},
		"from before a launch template": {plain("7"), configured("a"),
			"it is from launch configuration a, and the group launches from version 7 of launch template base"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(1)
			g.xml, g.launched = test.group, map[string]string{"i-0": test.instance}
			s.replies[templateVersions] = versionIs(7, "m5.large")
			got, _ := outdatedOf(t, s.replica(t, anyGroups))
			expect.Equal(t, "reasons", got, []string{test.want})
		})
	}
}

func TestAnInstanceIsNotJudgedByAVersionFromBeforeItsLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(1)
		g.launched = map[string]string{"i-0": launchedAs("m5.xlarge", "base", "1"), "i-1": launchedAs("m5.xlarge", "base", "2")}
		s.replies[templateVersions] = versionIs(1, "")
		p := s.replica(t, anyGroups)
		got, _ := outdatedOf(t, p)
		expect.Equal(t, "reasons at first", got, []string{""})

		s.replies[templateVersions] = versionIs(2, "")
		g.instances["i-1"] = "InService"
		for range 20 {
			got, _ = outdatedOf(t, p)
			expect.Equal(t, "reasons", got, []string{
				"it is from version 1 of launch template base, and the group launches from version 2 of launch template base", "",
			})
		}
		expect.Equal(t, "lookups", len(s.calls(templateVersions)), 2)
	})
}

func TestARolloutIsLookedForWhenInstancesBecomeOutdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(1)
		g.instanceType = "m5.xlarge"
		p := s.replica(t, anyGroups)
		expect.Equal(t, "rollout at first", read(t, p).Rollout, "")
		time.Sleep(time.Minute)
		g.xml, g.refresh = mixed(element("InstanceType", "m6i.xlarge")), "Pending"
		_, warning := outdatedOf(t, p)
		expect.NoError(t, warning)
		expect.Equal(t, "rollout", read(t, p).Rollout, "instance refresh r-1 is under way")
	})
}

func TestMissingPermissionsForOutdatedInstancesAreWarnings(t *testing.T) {
	inFakeTime(t, "launch templates", func(t *testing.T) {
		s, g := newStub(1)
		g.launched = map[string]string{"i-0": launchedAs("m5.xlarge", "base", "1")}
		s.fail(templateVersions, failWith(http.StatusForbidden, "UnauthorizedOperation"))
		p := s.replica(t, anyGroups)
		for range 3 {
			_, warning := outdatedOf(t, p)
			mentions(t, warning, "which of its instances are outdated", "DescribeLaunchTemplateVersions", "UnauthorizedOperation")
		}
		expect.Equal(t, "unknown", read(t, p).OutdatedUnknown, true)
		expect.Equal(t, "lookups", len(s.calls(templateVersions)), 1)
		expect.NoError(t, p.Apply(t.Context(), "g", provider.Change{From: 1, To: 2}))
	})
	inFakeTime(t, "instance refreshes", func(t *testing.T) {
		s, g := newStub(1)
		g.instanceType = "m4.xlarge"
		s.fail(refreshes, failWith(http.StatusForbidden, "AccessDenied"))
		got, warning := outdatedOf(t, s.replica(t, anyGroups))
		mentions(t, warning, "autoscaling:DescribeInstanceRefreshes")
		expect.Equal(t, "reasons", got, []string{"the group no longer launches its instance type, m4.xlarge"})
	})
}
