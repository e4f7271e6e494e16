package scaleup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// An event's message is cut at 1 KiB, and nobody reads that far.
const maxCauses = 5

// causes gathers why each of many groups is of no use into one short line.
type causes []cause

type cause struct {
	Obstacle
	firstGroup  string
	otherGroups int
}

func (c *causes) add(g *view.Group, obstacle Obstacle) {
	if i := slices.IndexFunc(*c, func(known cause) bool { return known.Obstacle == obstacle }); i >= 0 {
		(*c)[i].otherGroups++
		return
	}
	*c = append(*c, cause{Obstacle: obstacle, firstGroup: g.ID})
}

func (c *causes) String() string {
	var parts []string
	for i, cause := range *c {
		if i == maxCauses {
			parts = append(parts, fmt.Sprintf("and %d more", len(*c)-i))
			break
		}
		subject := cause.firstGroup
		if cause.otherGroups > 0 {
			subject += fmt.Sprintf(" (and %d more)", cause.otherGroups)
		}
		parts = append(parts, subject+" "+strings.Join(strings.Fields(cause.String()), " "))
	}
	return strings.Join(parts, "; ")
}

// Obstacle is why a group buys no node for a pod.
type Obstacle struct {
	Reason reason.Reason
	// Detail completes the message of some reasons.
	Detail string
}

func (o Obstacle) String() string { return strings.TrimSpace(o.Reason.Message + " " + o.Detail) }
