// Package providertest checks that a provider keeps the contract that the autoscaler relies on.
// With package provider, it is the API for writing a provider: fill in a Cloud, and call Run from a test.
package providertest

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/provider"
)

// Cloud is the world behind a provider, and the ways in which a test can disturb it.
type Cloud struct {
	// Open returns the provider as a process that has just started has it.
	Open func() provider.Provider
	// Group has a template and no instances, and may have from 0 to 8 or more.
	Group string
	// NodeOf returns the name of a running instance's Node.
	NodeOf func(instance string) string
	// Resize grows the group as a person would, behind the provider's back.
	Resize func(size int)
	// LoseNextReply lets the provider's next write take effect, and keeps the answer from it.
	LoseNextReply func()
	// RunOutOfStock makes every instance that is asked for from now on fail for lack of capacity.
	RunOutOfStock func()
	// Update changes what the group launches, such as its image, and leaves its instances alone.
	// It is nil for a provider that sets no Instance.Outdated, or that replaces outdated instances itself.
	Update func()
	// Quiet is how long the cloud is watched for an effect that it should not have.
	Quiet time.Duration
	// Deltas says that growth is sent as a difference, so that sending it twice buys twice.
	Deltas bool
}

// Run takes the group through its life, one subtest a step, and stops at the first that fails.
func Run(t *testing.T, cloud Cloud) {
	t.Helper()
	// The holder never lists groups, and the other replica never changes one.
	s := &suite{Cloud: cloud, holder: cloud.Open(), otherReplica: cloud.Open()}
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"discover", s.discover},
		{"grow", s.grow},
		{"delete this one", s.deleteOne},
		{"repeat a call", s.repeat},
		{"lose a reply", s.loseReplies},
		{"a person resizes", s.resize},
		{"an update", s.update},
		{"a stock-out", s.stockOut},
		{"back to zero", s.empty},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			s.t = t
			step.run()
		})
		if !passed {
			return
		}
	}
}

func (s *suite) discover() {
	groups, err := s.otherReplica.Groups(s.t.Context())
	s.must(err)
	i := slices.IndexFunc(groups, func(g provider.Group) bool { return g.ID == s.Group })
	if i < 0 || groups[i].Err != nil || groups[i].Min != 0 || groups[i].Max < 8 {
		s.t.Fatalf("got groups %+v, want %s among them, from 0 to 8 or more", groups, s.Group)
	}
	description, err := s.holder.Describe(s.t.Context(), s.Group)
	s.must(err)
	if node := description.Template; node == nil || node.Status.Capacity.Cpu().IsZero() || node.Status.Capacity.Memory().IsZero() {
		s.t.Fatalf("got template %v, want one with CPU and memory", node)
	}
	s.converges(0)
}

func (s *suite) grow() {
	_, err := s.apply(growBy(3))
	s.must(err)
	s.converges(3)
}

// deleteOne picks an instance that no order by name or age would be likely to.
func (s *suite) deleteOne() {
	_, err := s.apply(s.remove(s.instances[1]))
	s.must(err)
	s.forget(s.instances[1])
	s.converges(2)
}

func (s *suite) repeat() {
	growth, err := s.apply(growBy(2))
	s.must(err)
	if !s.Deltas {
		s.sendAgain(growth)
	} else if growth.Version != "" {
		s.t.Fatal("a group state with a version invites repeats, and these would buy twice")
	}
	s.converges(4)

	target := s.instances[2]
	removal, err := s.apply(s.remove(target))
	s.must(err)
	s.forget(target)
	s.sendAgain(removal)
	s.converges(3)
	s.sendAgain(removal)
	s.converges(3)
}

// sendAgain is what a former holder's late call looks like.
func (s *suite) sendAgain(change provider.Change) {
	if err := s.holder.Apply(s.t.Context(), s.Group, change); err != nil && !errors.Is(err, provider.ErrRefused) {
		s.t.Fatalf("got %v, want success or a refusal", err)
	}
}

func (s *suite) loseReplies() {
	s.LoseNextReply()
	if _, err := s.apply(growBy(1)); errors.Is(err, provider.ErrRefused) || err == nil {
		s.t.Fatalf("got %v, want an error that leaves the outcome open", err)
	}
	s.converges(4)

	// A removal may take several writes, so either outcome is right, if the error allows for it.
	target := s.instances[0]
	s.LoseNextReply()
	_, err := s.apply(s.remove(target))
	time.Sleep(s.Quiet)
	if s.read(s.otherReplica).Target == 4 {
		s.converges(4)
		_, err = s.apply(s.remove(target))
		s.must(err)
	} else if errors.Is(err, provider.ErrRefused) {
		s.t.Fatalf("the group shrank after %v", err)
	}
	s.forget(target)
	s.converges(3)
}

func (s *suite) resize() {
	before := s.read(s.holder)
	s.Resize(5)
	s.converges(5)
	if before.Version == "" {
		return
	}
	for _, outdated := range []provider.Change{growBy(1)(before), s.remove(s.instances[0])(before)} {
		if err := s.holder.Apply(s.t.Context(), s.Group, outdated); !errors.Is(err, provider.ErrStale) {
			s.t.Fatalf("got %v for a change decided before the resize, want %v", err, provider.ErrStale)
		}
	}
	s.converges(5)
}

// update expects the instances from before an update to be outdated, and no others.
func (s *suite) update() {
	s.awaitOutdated(nil)
	if s.Update == nil {
		return
	}
	s.Update()
	old := s.instances
	s.awaitOutdated(old)

	_, err := s.apply(s.remove(old[0]))
	s.must(err)
	old = slices.Clone(old[1:])
	s.forget(s.instances[0])
	s.converges(4)
	_, err = s.apply(growBy(1))
	s.must(err)
	s.converges(5)
	s.awaitOutdated(old)
}

// awaitOutdated also describes the group, as the autoscaler does between reads.
func (s *suite) awaitOutdated(want []string) {
	s.t.Helper()
	s.await(fmt.Sprintf("the outdated instances to be %v", want), func(r provider.GroupState) bool {
		_, err := s.holder.Describe(s.t.Context(), s.Group)
		s.must(err)
		var outdated []string
		for _, instance := range r.Instances {
			if instance.Outdated != "" {
				outdated = append(outdated, instance.ID)
			}
		}
		slices.Sort(outdated)
		return !r.OutdatedUnknown && slices.Equal(outdated, want)
	})
}

func (s *suite) stockOut() {
	s.RunOutOfStock()
	if _, err := s.apply(growBy(1)); !errors.Is(err, provider.ErrOutOfStock) {
		s.must(err)
		outOfStock := func(i provider.Instance) bool { return i.Failure != nil && i.Failure.OutOfStock }
		state := s.await("an instance that is out of stock", func(r provider.GroupState) bool {
			return slices.ContainsFunc(r.Instances, outOfStock)
		})
		failed := provider.InstanceToDelete{ID: state.Instances[slices.IndexFunc(state.Instances, outOfStock)].ID, Failed: true}
		_, err = s.apply(without(failed))
		s.must(err)
	}
	s.converges(5)
}

func (s *suite) empty() {
	_, err := s.apply(s.remove(s.instances...))
	s.must(err)
	s.instances = nil
	s.converges(0)
}
