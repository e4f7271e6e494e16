package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// describe fetches the provider's part of a group's description, or returns nil.
func (c *Controller) describe(ctx context.Context, record *ledger.Record) *ledger.Description {
	callCtx, cancel := context.WithTimeout(ctx, max(describeEvery, c.Options.Provider.CallTimeout))
	defer cancel()
	fetched, err := c.Provider.Describe(callCtx, c.ID)
	if err != nil {
		c.describedAt = time.Now()
		if ctx.Err() == nil {
			c.Report.Error(ctx, "provider", fmt.Errorf("describing the group: %w", err))
		}
		return nil
	}
	if err := pricespec.Check(fetched.HourlyPrice); err != nil && fetched.HourlyPrice != 0 {
		// This error is not wrapped, since only a bad tag keeps the tag's last value below.
		fetched.Warning = errors.Join(fetched.Warning, fmt.Errorf("the provider's %g is %s", fetched.HourlyPrice, err.Error()))
		fetched.HourlyPrice, fetched.ReadFailures.HourlyPrice = 0, true
	}
	description := &ledger.Description{
		Devices: fetched.Devices, AttachLimits: fetched.AttachLimits, DeclaredResources: fetched.DeclaredResources,
		Options: fetched.Options, GPULabel: fetched.GPULabel, HourlyPrice: fetched.HourlyPrice, Warning: storableWarning(fetched.Warning),
	}
	if record != nil {
		keepUnread(description, record.Description, fetched.ReadFailures)
		// A template that could not be read this time must not make outdated nodes look up to date.
		if fetched.Warning != nil {
			description.ExpectedLabels = record.Description.ExpectedLabels
		}
		// A typo in one group's tag must not leave the group without a price.
		if errors.Is(fetched.Warning, pricespec.ErrBad) {
			description.Options.HourlyPrice = record.Description.Options.HourlyPrice
		}
	}
	if fetched.Template != nil {
		description.Template = view.Storable(simulator.NewNode(fetched.Template))
		description.Template.Labels = provider.WithBetaLabels(description.Template.Labels)
		description.ExpectedLabels = expectedLabels(fetched.Template, fetched.VaryingLabels)
	}
	return description
}

// maxWarning keeps a provider's error page from filling the group record.
const maxWarning = 1000

// requestID matches the UUID that a cloud's error has, and that would cause a write after each fetch.
var requestID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func storableWarning(err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%.*s", maxWarning, requestID.ReplaceAllString(err.Error(), "..."))
}

// keepUnread carries over what the provider could not tell this time.
func keepUnread(description *ledger.Description, last ledger.Description, unread provider.ReadFailures) {
	if unread.Options {
		description.Options = last.Options
	}
	if unread.GPULabel {
		description.GPULabel = last.GPULabel
	}
	if unread.HourlyPrice {
		description.HourlyPrice = last.HourlyPrice
	}
}

// updateDescription takes in the provider's description, if one was just fetched, and the group's live sample.
func (u *recordUpdate) updateDescription() {
	if u.description != nil {
		u.adoptDescription()
	}
	description := &u.record.Description
	live := u.view.SampleToStore(u.group)
	if live != nil && !live.Node.CreationTimestamp.Time.Before(description.TemplateChanged) && supersedes(live, description.Sample) {
		description.Sample = live
	}
}

func (u *recordUpdate) adoptDescription() {
	old, next := u.record.Description, *u.description
	next.Sample, next.TemplateChanged = old.Sample, old.TemplateChanged
	learned := old.Sample != nil || len(u.record.ShapeBackoffs) > 0 || !old.TemplateChanged.IsZero()
	switch {
	case next.Template == nil:
		// A real node stands in for the provider's template. A taint that it gained later does not get in,
		// so that a trial can still get past a hand-made one.
		next.Template = old.Template
		if u.group.Template != nil {
			seen := view.Storable(u.group.Template.Node)
			if old.Template == nil || view.HardTaints(seen.Spec.Taints) <= view.HardTaints(old.Template.Spec.Taints) {
				next.Template = seen
			}
		}
	case learned && !equality.Semantic.DeepEqual(old.Template, next.Template):
		// What was learned from real nodes says nothing of those to come. Creation times are whole seconds.
		next.Sample = nil
		next.TemplateChanged = u.now.Truncate(time.Second)
		u.record.ShapeBackoffs = nil
	}
	u.record.Description = next
}

// supersedes keeps a stored sample from giving way to an older node as the group shrinks,
// or to its own node once somebody has tainted that.
func supersedes(live, stored *ledger.Sample) bool {
	if stored == nil {
		return true
	}
	age := live.Node.CreationTimestamp.Compare(stored.Node.CreationTimestamp.Time)
	taints := view.HardTaints(live.Node.Spec.Taints) - view.HardTaints(stored.Node.Spec.Taints)
	return age > 0 || taints < 0 || age == 0 && taints == 0
}
