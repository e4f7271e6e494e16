package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// Options say who a replica is and how it keeps time.
type Options struct {
	// Name is the replica's name on the ring.
	Name string `json:"Name"`
	// Namespace is where the Leases live.
	Namespace string `json:"Namespace"`
	// Elect is false for a lone replica, which holds everything and writes no Leases.
	Elect bool `json:"Elect"`
	// These have leaderelection's meanings.
	LeaseDuration time.Duration `json:"LeaseDuration"`
	RenewDeadline time.Duration `json:"RenewDeadline"`
	RetryPeriod   time.Duration `json:"RetryPeriod"`
	// DiscoveryInterval is the time between listings of the node groups.
	DiscoveryInterval time.Duration `json:"DiscoveryInterval"`
}

// Validate returns the first fault, in terms of the command line.
func (o Options) Validate() error {
	switch {
	case o.Name == "":
		return errors.New("the replica has no name: set POD_NAME")
	case o.DiscoveryInterval <= 0:
		return fmt.Errorf("--scan-interval (%v) must be above zero", o.DiscoveryInterval)
	case !o.Elect:
		return nil
	case len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return fmt.Errorf("--state-namespace or --namespace (%q) is not a valid name for a namespace", o.Namespace)
	case o.RetryPeriod <= 0:
		return fmt.Errorf("--leader-elect-retry-period (%v) must be above zero", o.RetryPeriod)
	case o.RenewDeadline <= time.Duration(leaderelection.JitterFactor*float64(o.RetryPeriod)):
		return fmt.Errorf("--leader-elect-renew-deadline (%v) must be more than %v times --leader-elect-retry-period (%v)",
			o.RenewDeadline, leaderelection.JitterFactor, o.RetryPeriod)
	case o.LeaseDuration <= o.RenewDeadline:
		return fmt.Errorf("--leader-elect-lease-duration (%v) must be longer than --leader-elect-renew-deadline (%v)",
			o.LeaseDuration, o.RenewDeadline)
	}
	return nil
}

// AssignmentStore is where the assignment is published.
type AssignmentStore interface {
	// Assignment is the zero value until one is published.
	Assignment() shard.Assignment
	// Changed fires when the assignment may have changed.
	Changed() *wake.Signal
	// Publish applies change in a conditional update, and writes only a difference.
	Publish(ctx context.Context, change func(shard.Assignment) shard.Assignment) error
}

// Work is what a replica does with what it holds, and what it needs to know.
// Every field must be set.
type Work struct {
	// Shard runs while this replica holds the shard. It should return within
	// about a second of cancellation; only then is the Lease released.
	Shard func(ctx context.Context, name string)
	// Coordinate runs while this replica is the coordinator.
	Coordinate func(ctx context.Context)
	// Discover lists the node groups.
	Discover func(ctx context.Context) ([]provider.Group, error)
	// Rules returns the rules in force, and RulesChanged fires when they change.
	Rules        func() shard.Rules
	RulesChanged *wake.Signal
	// Healthy is asked several times a second. While it fails, the replica
	// holds nothing and stays out of the ring.
	Healthy func() error
	// Problem hears of a fault in a discovered group, or under group "" of a
	// failed listing, when it appears or changes. It gets nil when the fault or the term as coordinator ends.
	Problem func(group string, err error)
}
