package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
)

var errRolloutsUnknown = errors.New("it has outdated instances, and without the permission autoscaling:DescribeInstanceRefreshes, " +
	"or eks:DescribeNodegroup for a managed node group, it is unknown whether AWS is replacing them")

// templateVersion is what a launch template's version, which may be $Latest or $Default, stands for.
type templateVersion struct {
	number string
	// instanceType is empty if the version has instance requirements instead.
	instanceType string
}

func (c *cloud) fetchVersion(ctx context.Context, template launchTemplate) (templateVersion, error) {
	found, err := c.describeVersion(ctx, template, false)
	if err != nil {
		return templateVersion{}, err
	}
	return templateVersion{strconv.FormatInt(sdk.ToInt64(found.VersionNumber), 10), string(found.LaunchTemplateData.InstanceType)}, nil
}

// findOutdated notes in the group's history which instances are outdated. It is part of Describe, so that no Read waits for EC2.
func (c *cloud) findOutdated(ctx context.Context, g *group) (warning error) {
	var known map[string]string
	if err := c.histories.with(ctx, g.name, func(h *history) { known = h.outdated }); err != nil {
		return err
	}
	outdated, err := c.outdatedInstances(ctx, g, time.Time{})
	more := false
	for id := range outdated {
		more = more || known[id] == ""
	}
	if more {
		// It may be the remembered version that is behind, so an instance is first called outdated on an answer newer than itself.
		outdated, err = c.outdatedInstances(ctx, g, g.seen)
	}
	if err != nil {
		return fmt.Errorf("it is unknown which of its instances are outdated: %w", err)
	}
	err = c.histories.with(ctx, g.name, func(h *history) {
		h.outdated = outdated
		if more {
			h.rollout.instances = nil // Whoever changed the group may have begun a rollout, so the next Read asks.
		}
		if len(outdated) > 0 && h.rollout.denied() {
			warning = errRolloutsUnknown
		}
	})
	return cmp.Or(err, warning)
}

// outdatedInstances says why, by provider ID. It uses no answer from before the given time.
func (c *cloud) outdatedInstances(ctx context.Context, g *group, since time.Time) (map[string]string, error) {
	needsVersions := false
	for _, launched := range g.launched {
		needsVersions = needsVersions || launched.template.numbered()
	}
	current := slices.Clone(g.launches)
	for i, l := range current {
		fromTemplate := l.instanceType == "" && l.requirements == ""
		if !needsVersions || l.configuration != "" || l.template.numbered() && !fromTemplate {
			continue
		}
		version, err := c.versions.getSince(ctx, l.template, since)
		if err != nil {
			return nil, err
		}
		current[i].template.version = version.number
		if fromTemplate {
			current[i].instanceType = version.instanceType
		}
	}
	outdated := map[string]string{}
	for id, launched := range g.launched {
		if why := whyOutdated(launched, current); why != "" {
			outdated[id] = why
		}
	}
	return outdated, nil
}

// whyOutdated is empty if one of the group's launches may yield such an instance. What AWS does not tell is taken to agree.
func whyOutdated(instance launch, current []launch) string {
	var wanted launch
	for _, l := range current {
		if l.instanceType != "" && instance.instanceType != "" && l.instanceType != instance.instanceType {
			continue
		}
		// An instance loses the name of its launch configuration when that is deleted, which the group's own cannot be.
		if l.configuration == instance.configuration && !l.template.differs(instance.template) {
			return ""
		}
		wanted = cmp.Or(wanted, l)
	}
	if wanted == (launch{}) {
		return fmt.Sprintf("the group no longer launches its instance type, %s", instance.instanceType)
	}
	return fmt.Sprintf("it is from %s, and the group launches from %s", instance.source(), wanted.source())
}

func (l launch) source() string {
	switch {
	case l.configuration != "":
		return "launch configuration " + l.configuration
	case l.template != launchTemplate{}:
		return l.template.String()
	}
	return "an unknown launch configuration"
}

func (t launchTemplate) numbered() bool { return t.version != "" && !strings.HasPrefix(t.version, "$") }

// differs compares what both have. A template that was deleted and made again has its old name, and another ID.
func (t launchTemplate) differs(other launchTemplate) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(t.id, other.id) || differ(t.name, other.name) || t.numbered() && other.numbered() && t.version != other.version
}
