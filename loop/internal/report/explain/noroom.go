package explain

import (
	"slices"
	"strings"
	"sync"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxNoRoomCauses bounds the pods that one answer explains, since each costs a check of every node.
const maxNoRoomCauses = 200

// These follow the name of a node or a group that no filter keeps the pod from.
var (
	roomIsTaken = reason.Reason{Message: "has room, but goes first or is needed for other pods"}
	couldGrow   = reason.Reason{Message: "could add a node"}
)

// noRoomCauses finds out why pods fit nowhere else. The planners do not, since that would cost every pass the time.
type noRoomCauses struct {
	view  *view.View
	world func() *simulator.World
	left  int
}

func newNoRoomCauses(v *view.View) *noRoomCauses {
	world := sync.OnceValue(func() *simulator.World { return simulator.NewWorld(v.Cluster) })
	return &noRoomCauses{view: v, world: world, left: maxNoRoomCauses}
}

// addTo completes the blocker of a node, if that is a pod without room.
func (c *noRoomCauses) addTo(found Finding, node *view.Node) Finding {
	if found.Reason != reason.NoRoom.Code || c.left == 0 {
		return found
	}
	i := slices.IndexFunc(node.Pods, func(pod *simulator.Pod) bool { return nameOf(pod) == found.Pod })
	if i < 0 {
		return found
	}
	c.left--
	w, pod := c.world(), node.Pods[i]
	defer w.Rollback(w.Checkpoint())
	from, _ := c.view.Cluster.Index(node.Name)
	w.DeleteNode(from)
	w.Unplace(pod, from)
	found.Message += ": " + c.ofOtherNodes(pod, from)
	if node.ReplaceFor != "" || len(node.Due) > 0 || node.Group.Options.Replaces() {
		found.Message += ". Of the groups, " + c.ofGroups(pod)
	}
	return found
}

func (c *noRoomCauses) ofOtherNodes(pod *simulator.Pod, from int) string {
	var causes scaleup.Causes
	for i, other := range c.view.Nodes {
		switch {
		case i == from:
		case !other.TakesPods():
			causes.Add(other.Name, scaleup.Obstacle{Reason: reason.OfRefusal(simulator.RefusedClosed)})
		default:
			causes.Add(other.Name, c.obstacle(pod, i, other.Node, roomIsTaken))
		}
	}
	if len(causes) == 0 {
		return "there is no other node"
	}
	return causes.String()
}

func (c *noRoomCauses) ofGroups(pod *simulator.Pod) string {
	var causes scaleup.Causes
	for _, g := range c.view.Groups {
		causes.Add(g.ID, c.groupObstacle(pod, g))
	}
	return causes.String()
}

func (c *noRoomCauses) groupObstacle(pod *simulator.Pod, g *view.Group) scaleup.Obstacle {
	if g.Template == nil {
		return scaleup.WhyNoTemplate(g)
	}
	w := c.world()
	defer w.Rollback(w.Checkpoint())
	switch obstacle := c.obstacle(pod, w.AddNode(g.Template), g.Template.Node, couldGrow); {
	case obstacle.Reason != couldGrow:
		return obstacle
	case g.ScaleUpBlocked != "":
		return scaleup.Obstacle{Reason: reason.ScaleUpBlocked, Detail: g.ScaleUpBlocked}
	case g.Wanted >= g.Max:
		return scaleup.Obstacle{Reason: reason.AtMaximum}
	case g.ShapeBackedOff(pod, c.view.Now):
		return scaleup.Obstacle{Reason: reason.ShapeBackedOff}
	}
	return scaleup.Obstacle{Reason: couldGrow}
}

// obstacle names resources without their amounts, so that nodes which lack the same ones count as one cause.
func (c *noRoomCauses) obstacle(pod *simulator.Pod, position int, node *simulator.Node, ifItFits reason.Reason) scaleup.Obstacle {
	refusal := c.world().FailedFilter(pod, position)
	var details []string
	switch refusal {
	case "":
		return scaleup.Obstacle{Reason: ifItFits}
	case simulator.RefusedResources:
		for _, name := range lacking(pod, c.world().FreeFor(pod, position)) {
			details = append(details, string(name))
		}
	case simulator.RefusedTaint:
		details = untolerated(pod, node)
		if node.Cordoned {
			details = []string{"cordoned"}
		}
	}
	obstacle := scaleup.Obstacle{Reason: reason.OfRefusal(refusal)}
	if len(details) > 0 {
		obstacle.Detail = "(" + strings.Join(details, ", ") + ")"
	}
	return obstacle
}
