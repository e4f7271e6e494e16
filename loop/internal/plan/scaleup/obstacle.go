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

// Causes gathers why each of many groups or nodes is of no use into one short line.
type Causes []cause

type cause struct {
	Obstacle
	first  string
	others int
}

// Add takes the name of a group or a node.
func (c *Causes) Add(name string, obstacle Obstacle) {
	if i := slices.IndexFunc(*c, func(known cause) bool { return known.Obstacle == obstacle }); i >= 0 {
		(*c)[i].others++
		return
	}
	*c = append(*c, cause{Obstacle: obstacle, first: name})
}

func (c *Causes) String() string {
	var parts []string
	for i, cause := range *c {
		if i == maxCauses {
			parts = append(parts, fmt.Sprintf("and %d more", len(*c)-i))
			break
		}
		subject := cause.first
		if cause.others > 0 {
			subject += fmt.Sprintf(" (and %d more)", cause.others)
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

// WhyNoTemplate is for a group without one. If the group has not been read, or cannot be, that is the cause to mend.
func WhyNoTemplate(g *view.Group) Obstacle {
	if g.ScaleUpBlocked != "" && g.Mode.Grows() {
		return Obstacle{Reason: reason.ScaleUpBlocked, Detail: g.ScaleUpBlocked}
	}
	return Obstacle{Reason: reason.NoTemplate}
}
