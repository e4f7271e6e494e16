package nodegroup

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// trackInstances brings the record's lists of instances up to date with the read.
func (u *recordUpdate) trackInstances() {
	r := u.record
	u.saveInheritedWaits()
	u.trackDeleted()
	known, awaited := r.Instances, r.Upcoming
	r.Instances, r.Upcoming, r.Zones = nil, nil, nil
	progressed := false
	inherited := len(known) == 0 && r.Timers.LastAdd.IsZero()
	for _, instance := range u.groupState.Instances {
		if _, deleted := r.Deleted[instance.ID]; deleted {
			continue
		}
		r.Instances = append(r.Instances, instance.ID)
		if u.groupState.KeepsZonesEven && instance.Zone != "" {
			set(&r.Zones, instance.Zone, r.Zones[instance.Zone]+1)
		}
		_, old := slices.BinarySearch(known, instance.ID)
		wait, watched := awaited[instance.ID]
		if !watched {
			wait = ledger.Wait{Since: u.now, Inherited: inherited, Resumed: !old && u.resumes(instance)}
		}
		if !old {
			inheritedWait, replaces := u.takeInheritedWait()
			if replaces && !wait.Resumed {
				wait = inheritedWait
			}
			progressed = progressed || !replaces
		}
		u.await(instance, wait, watched || !old, watched)
	}
	slices.Sort(r.Instances)
	r.Instances = slices.Compact(r.Instances)
	r.Stalled = min(u.groupState.Stalled, max(0, r.Target-len(r.Instances)))
	u.trackUnfulfilled(progressed)
}

// resumes is true of a newly listed instance that is starting again behind an old Node, as one from a warm pool does.
func (u *recordUpdate) resumes(instance provider.Instance) bool {
	node := u.view.NodeOf(instance.ID)
	if node == nil || node.State == view.Ready {
		return false
	}
	lastAdd := u.record.Timers.LastAdd
	justBought := node.Created.Before(lastAdd) && u.now.Sub(lastAdd) < u.group.Options.MaxNodeProvisionTime.Value
	return justBought || node.State == view.Unready && instance.State == provider.Creating
}

// await keeps waiting for an instance until it is a usable node. A node that
// was usable once is not waited for again.
func (u *recordUpdate) await(instance provider.Instance, wait ledger.Wait, neverUsable, watched bool) {
	switch node := u.view.NodeOf(instance.ID); {
	case node == nil:
		if failure := instance.Failure; failure != nil && !wait.GivenUp {
			wait.GivenUp, wait.Failed = true, true
			kind := report.ProviderError
			if failure.OutOfStock {
				kind = report.OutOfStock
			}
			u.backOff(report.Notice{Kind: kind, Count: 1, Message: failure.Code + ": " + failure.Message})
		}
		set(&u.record.Upcoming, instance.ID, wait)
	case wait.Resumed && node.State != view.Ready && u.now.Sub(wait.Since) < u.group.Options.MaxNodeStartupTime.Value:
		set(&u.record.Upcoming, instance.ID, wait)
	case node.State == view.Starting && neverUsable:
		set(&u.record.Upcoming, instance.ID, ledger.Wait{Since: wait.Since})
	case node.State == view.Unready && watched:
		message := fmt.Sprintf("node %s did not become usable within %s", node.Name, u.group.Options.MaxNodeStartupTime.Value)
		u.backOff(report.Notice{Kind: report.TimedOut, Count: 1, Message: message})
	}
}

// trackDeleted remembers a deleted instance until nobody can see it any more.
func (u *recordUpdate) trackDeleted() {
	r := u.record
	listed := map[string]provider.InstanceState{}
	living := 0
	for _, instance := range u.groupState.Instances {
		listed[instance.ID] = instance.State
		if instance.State != provider.Deleting {
			living++
		} else if _, known := r.Deleted[instance.ID]; !known {
			set(&r.Deleted, instance.ID, u.now)
		}
	}
	maps.DeleteFunc(r.Deleted, func(id string, since time.Time) bool {
		state, isListed := listed[id]
		gone := !isListed && u.view.NodeOf(id) == nil
		// Right after a purchase, room in the target may be for an instance that is not listed yet.
		revived := isListed && state != provider.Deleting && living <= u.groupState.Target &&
			u.now.Sub(r.Timers.LastAdd) > u.options.SettleTime
		return u.now.Sub(since) > u.options.SettleTime && (gone || revived)
	})
}

// timeOut gives up on instances that have taken too long. It needs no read,
// so pods go elsewhere even when the provider has fallen silent.
func (u *recordUpdate) timeOut() {
	r, limit := u.record, u.group.Options.MaxNodeProvisionTime.Value
	overdue := func(wait ledger.Wait) bool {
		return !wait.GivenUp && !wait.Since.IsZero() && u.now.Sub(wait.Since) > limit
	}
	message := fmt.Sprintf("a node did not register within %s", limit)
	for id, wait := range r.Upcoming {
		if overdue(wait) && u.view.NodeOf(id) == nil {
			wait.GivenUp = true
			r.Upcoming[id] = wait
			u.backOff(report.Notice{Kind: report.TimedOut, Count: 1, Message: message})
		}
	}
	if overdue(r.Unfulfilled) && r.Missing() > 0 {
		r.Unfulfilled.GivenUp = true
		u.backOff(report.Notice{Kind: report.TimedOut, Count: r.Missing(), Message: message})
	}
}
