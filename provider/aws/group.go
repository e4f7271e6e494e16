package aws

import (
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/shardscaler/shardscaler/provider"
)

// Processes of a group that its owner may suspend.
const launchProcess, terminateProcess, rebalanceProcess = "Launch", "Terminate", "AZRebalance"

// terminateSuspended holds a group, since its nodes would be drained for a termination that may never come.
const terminateSuspended = "the group's Terminate process is suspended, and must be resumed before it can shrink"

// group is an Auto Scaling group at one moment. It is never changed.
type group struct {
	name string
	// seen is from before AWS was asked.
	seen              time.Time
	min, max, desired int
	tags              map[string]string
	zones             []string
	// launches is never empty. The first stands for the next instance.
	launches  []launch
	purchase  purchase
	instances []provider.Instance
	// launched says how each instance was launched, by its provider ID.
	launched map[string]launch
	// suspended has the names of the processes that are.
	suspended map[string]bool
	// fault says why the group cannot be scaled at all.
	fault error
}

func newGroup(wire types.AutoScalingGroup, seen time.Time) *group {
	g := &group{
		name: sdk.ToString(wire.AutoScalingGroupName), seen: seen,
		min: int(sdk.ToInt32(wire.MinSize)), max: int(sdk.ToInt32(wire.MaxSize)), desired: int(sdk.ToInt32(wire.DesiredCapacity)),
		tags: map[string]string{}, zones: wire.AvailabilityZones, launches: launchesOf(wire), fault: faultOf(wire),
		purchase: purchaseOf(wire), launched: map[string]launch{}, suspended: map[string]bool{},
	}
	for _, process := range wire.SuspendedProcesses {
		g.suspended[sdk.ToString(process.ProcessName)] = true
	}
	for _, tag := range wire.Tags {
		g.tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	for _, instance := range wire.Instances {
		if state, member := stateOf(instance.LifecycleState); member {
			zone := sdk.ToString(instance.AvailabilityZone)
			id := fmt.Sprintf("aws:///%s/%s", zone, sdk.ToString(instance.InstanceId))
			g.instances = append(g.instances, provider.Instance{ID: id, State: state, Zone: zone})
			g.launched[id] = launch{
				instanceType:  sdk.ToString(instance.InstanceType),
				configuration: sdk.ToString(instance.LaunchConfigurationName),
				template:      newLaunchTemplate(instance.LaunchTemplate),
			}
		}
	}
	slices.SortFunc(g.instances, func(a, b provider.Instance) int { return strings.Compare(a.ID, b.ID) })
	return g
}

func faultOf(wire types.AutoScalingGroup) error {
	const need = "so its desired capacity is not a number of instances"
	if status := sdk.ToString(wire.Status); status != "" {
		return fmt.Errorf("%w: its status is %q", provider.ErrGone, status) // Only a group that is being deleted has one.
	}
	if unit := sdk.ToString(wire.DesiredCapacityType); unit != "" && unit != "units" {
		return fmt.Errorf("weighted capacity is not supported: the group counts in %s, %s", unit, need)
	}
	for _, o := range overridesOf(wire) {
		if weight := sdk.ToString(o.WeightedCapacity); weight != "" && weight != "1" {
			return fmt.Errorf("weighted capacity is not supported: an instance type has weight %s, %s", weight, need)
		}
	}
	return nil
}

// stateOf leaves out the instances that are on standby, detached or in a warm pool.
// They are no part of the desired capacity, and not ours to remove.
func stateOf(lifecycle types.LifecycleState) (state provider.InstanceState, member bool) {
	switch phase, _, _ := strings.Cut(string(lifecycle), ":"); phase {
	case "Pending":
		return provider.Creating, true
	case "Terminating", "Terminated":
		return provider.Deleting, true
	case "EnteringStandby", "Standby", "Detaching", "Detached", "Warmed":
		return "", false
	}
	return provider.Running, true
}

// check also takes the nil that stands for a name which AWS did not know.
func (g *group) check() error {
	if g == nil {
		return fmt.Errorf("%w: there is no Auto Scaling group of that name in this account and region", provider.ErrGone)
	}
	return g.fault
}

// living returns the provider IDs of the instances that count towards the desired capacity.
func (g *group) living() []string {
	var ids []string
	for _, instance := range g.instances {
		if instance.State != provider.Deleting {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// missing is how many of the desired instances AWS has yet to launch.
func (g *group) missing() int { return max(0, g.desired-len(g.living())) }

// instanceID is the last part of a provider ID.
func instanceID(providerID string) string {
	return providerID[strings.LastIndex(providerID, "/")+1:]
}
