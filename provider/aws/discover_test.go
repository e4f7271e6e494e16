package aws

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestDiscovery(t *testing.T) {
	s, _ := newStub(0)
	s.groups = map[string]*asg{
		"tagged":      {min: 1, max: 9, tags: map[string]string{"enabled": "", "cluster": "a=b", provider.ShardLabel: "blue", provider.ModeLabel: "up-only"}},
		"labelled":    {max: 2, tags: map[string]string{"enabled": "false", "cluster": "a=b", labelTags + provider.ShardLabel: "green"}},
		"both":        {max: 9, tags: map[string]string{"enabled": "", "cluster": "a=b"}},
		"other":       {max: 9, tags: map[string]string{"enabled": "", "cluster": "c"}},
		"not enabled": {max: 9, tags: map[string]string{"cluster": "a=b"}},
		"R&D = <x>":   {min: 2, max: 5},
	}
	groups, err := s.replica(t, Options{
		AutoDiscovery: []string{"asg:tag=enabled", "", "asg:tag=enabled, cluster=a=b"},
		Nodes:         []string{"1:3:both", "0:50:R&D = <x>"},
	}).Groups(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "groups", groups, []provider.Group{
		{ID: "R&D = <x>", Min: 2, Max: 5}, {ID: "both", Min: 1, Max: 3},
		{ID: "labelled", Max: 2, Pin: "green"}, {ID: "tagged", Min: 1, Max: 9, Pin: "blue", Mode: "up-only"},
	})
}

func TestDiscoveryPages(t *testing.T) {
	s, _ := newStub(0)
	var nodes []string
	for i := range 249 {
		s.groups[fmt.Sprint("g", i)] = newASG("i", 0)
		nodes = append(nodes, fmt.Sprint("0:1:g", i))
	}
	for _, options := range []Options{anyGroups, {Nodes: append(nodes, "0:1:g")}} {
		s.requests = nil
		groups, err := s.replica(t, options).Groups(t.Context())
		expect.NoError(t, err)
		expect.Equal(t, "groups", len(groups), 250)
		expect.Equal(t, "calls", len(s.calls("")), 3)
		for _, g := range groups {
			expect.NoError(t, g.Err)
		}
		for _, call := range s.calls("") {
			expect.Equal(t, "IncludeInstances", call.form.Get("IncludeInstances"), "false")
			expect.Equal(t, "has a 101st name", call.form.Has("AutoScalingGroupNames.member.101"), false)
		}
	}
}

func TestALostPageFailsDiscoveryInSteadyWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		for i := range 150 {
			s.groups[fmt.Sprint("g", i)] = newASG("i", 0)
		}
		s.fail("DescribeAutoScalingGroups", func(w http.ResponseWriter, r *http.Request) {
			if r.Form.Has("NextToken") {
				failWith(http.StatusForbidden, "AccessDenied")(w, r)
			} else {
				s.answer(w, "DescribeAutoScalingGroups", r.Form)
			}
		})
		for range 2 {
			time.Sleep(time.Second)
			groups, err := s.replica(t, anyGroups).Groups(t.Context())
			expect.Equal(t, "groups", len(groups), 0)
			expect.Equal(t, "error", fmt.Sprint(err), "Auto Scaling DescribeAutoScalingGroups: api error AccessDenied: no")
		}
	})
}

func TestAnUnusableGroupIsRefusedAlone(t *testing.T) {
	weighted := func(weight int) string {
		return element("InstanceType", "m5.large") + element("WeightedCapacity", weight)
	}
	for name, test := range map[string]struct{ xml, want string }{
		"weights":  {mixed(weighted(1), weighted(2)), "weighted capacity is not supported: an instance type has weight 2"},
		"vCPUs":    {element("DesiredCapacityType", "vcpu"), "weighted capacity is not supported: the group counts in vcpu"},
		"deleting": {element("Status", "Delete in progress"), "Delete in progress"},
		"missing":  {"", "no Auto Scaling group of that name"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, good := newStub(0)
			good.xml = mixed(weighted(1), weighted(1)) + element("DesiredCapacityType", "units")
			if test.xml != "" {
				s.groups["bad"] = &asg{max: 9, xml: test.xml}
			}
			p := s.replica(t, Options{Nodes: []string{"0:9:bad", "0:9:g"}})
			groups, err := p.Groups(t.Context())
			expect.NoError(t, err)
			mentions(t, groups[0].Err, test.want)
			expect.Equal(t, "the other group", groups[1], provider.Group{ID: "g", Max: 9})

			// A group that was usable once keeps its holder.
			_, err = p.Read(t.Context(), "bad")
			mentions(t, err, test.want)
			expect.Equal(t, "gone", errors.Is(err, provider.ErrGone), name == "deleting" || name == "missing")
			mentions(t, p.Apply(t.Context(), "bad", provider.Change{To: 1}), "refused", test.want)
			expect.Equal(t, "writes", s.writes(), 0)
		})
	}
}

func TestBadFlags(t *testing.T) {
	for want, options := range map[string][]Options{
		"needs --nodes or --node-group-auto-discovery": {{}, {AutoDiscovery: []string{""}}},
		"want min:max:name":                            {{Nodes: []string{"1:g"}}},
		"at most 255 characters":                       {{Nodes: []string{"0:1:" + strings.Repeat("g", 256)}}},
		"want asg:tag=": {
			{AutoDiscovery: []string{"mig:namePrefix=a"}}, {AutoDiscovery: []string{"asg:tag="}},
			{AutoDiscovery: []string{"asg:tag=enabled,"}}, {AutoDiscovery: []string{"asg:name=a"}},
		},
	} {
		for _, options := range options {
			_, err := New(t.Context(), options)
			mentions(t, err, want)
		}
	}
}
