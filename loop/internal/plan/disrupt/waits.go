package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// Wait is why a node that can go does not go yet.
type Wait struct {
	Reason reason.Reason
	// Until is zero if no clock ends the wait.
	Until time.Time
}

// eligible returns those of our nodes that have waited for everything that they must.
func (p *planner) eligible(candidates []*candidate) []*candidate {
	lastDelete := p.lastDelete()
	return slices.DeleteFunc(candidates, func(c *candidate) bool { return !c.Group.Held || !p.waitsAreOver(c, lastDelete) })
}

// waitsAreOver asks for another plan by the time that they are, if they are not.
func (p *planner) waitsAreOver(c *candidate, lastDelete time.Time) bool {
	waits := p.waits(c, lastDelete)
	if len(waits) > 0 {
		p.requeueIfAhead(slices.MaxFunc(waits, func(a, b Wait) int { return a.Until.Compare(b.Until) }).Until)
	}
	return len(waits) == 0
}

func (p *planner) lastDelete() (last time.Time) {
	for _, g := range p.view.Groups {
		if deleted := g.Record.Timers.LastDelete; deleted.After(last) {
			last = deleted
		}
	}
	return last
}

// waits returns a node's waits that are not over. A node that is being replaced or given back, or is of a half-built group, skips the
// unneeded time and the delays after scaling.
func (p *planner) waits(c *candidate, lastDelete time.Time) (all []Wait) {
	while := func(why reason.Reason, applies bool) {
		if applies {
			all = append(all, Wait{Reason: why})
		}
	}
	until := func(why reason.Reason, from time.Time, length time.Duration) {
		if end := from.Add(length); end.After(p.view.Now) {
			all = append(all, Wait{why, end})
		}
	}
	g, timers := c.Group, &c.Group.Record.Timers
	while(reason.Unresponsive, g.Unresponsive)
	while(reason.PodsEnding, len(c.Ending) > 0)
	while(reason.ReservedRoom, !c.Interrupted() && p.reservedRoom.atRiskFrom(c.Moved))
	until(reason.Settling, g.Record.QuietUntil, 0)
	until(reason.Settling, p.view.ReservedUnknownUntil, 0)
	until(reason.AfterFailure, timers.LastFailedRemoval, p.options.DelayAfterFailure)
	if c.ReplaceFor != "" || g.HalfBuilt || c.GivenBack {
		return all
	}
	while(reason.OrderPending, p.view.Shared.Unstarted(g.ID) > 0)
	if c.State == view.Unready {
		until(reason.UnreadyTime, c.since, g.Options.ScaleDownUnreadyTime.Value)
	} else {
		until(reason.UnneededTime, c.since, g.Options.ScaleDownUnneededTime.Value)
	}
	until(reason.AfterAdd, timers.LastAdd, g.Options.ScaleDownDelayAfterAdd.Value)
	// Without a delay, another replica's clock being ahead must not make one.
	if p.options.DelayPerGroup || p.options.DelayAfterDelete == 0 {
		lastDelete = timers.LastDelete
	}
	until(reason.AfterDelete, lastDelete, p.options.DelayAfterDelete)
	return all
}
