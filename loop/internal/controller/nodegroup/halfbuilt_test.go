package nodegroup

import (
	"fmt"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// halfBuilt is a zeroOrMaxNodeScaling group of four. It has just given up on c and d, and called to take them back.
func halfBuilt(s *script) {
	s.t.Helper()
	s.options.Group.ZeroOrMaxNodeScaling.Value, s.group.Max = true, 4
	s.order(4)
	s.want("target 4, call 0>4")
	s.cloud.Target, s.nodeless = 4, map[string]bool{"c": true, "d": true}
	for _, id := range []string{"a", "b", "c", "d"} {
		s.instance(id, provider.Running)
	}
	s.register("a", true)
	s.register("b", true)
	s.want("target 4, grown")
	s.after(16*time.Minute, "target 4, timeout, call 4>2 c d, backed off 5m0s")
	expect.Equivalent(s.t, "half built", s.record.HalfBuilt, s.now)
}

func (s *script) resize(target int, gone ...string) {
	s.answer(nil)
	s.cloud.Target, s.drains.Entries, s.deletable = target, nil, nil
	for _, id := range gone {
		s.instance(id, "")
		s.cluster.DeleteNode(id)
	}
}

func TestAHalfBuiltGroupBacksOffLongerAfterEachRemoval(t *testing.T) {
	s := newScript(t)
	s.options.Provider.Backoff.Max = s.options.Provider.Backoff.Initial
	for _, rest := range []time.Duration{5, 10, 20, 40, 80, 160, 180, 180} {
		halfBuilt(s)
		s.resize(2, "c", "d")
		s.after(10*time.Minute, "target 2, takenBack")
		s.drain(ledger.Deleting, "a", "b")
		s.want("target 2, call 2>0 a b")
		s.resize(0, "a", "b")
		s.want(fmt.Sprint("target 0, backed off ", rest*time.Minute))
		expect.Equivalent(t, "half built", s.record.HalfBuilt.IsZero(), true)
		s.after(rest*time.Minute, "target 0")
	}
}

func TestAHalfBuiltGroupGoesInOneCallIfItsProviderInsists(t *testing.T) {
	s := newScript(t)
	halfBuilt(s)
	s.answer(provider.ErrRefused)
	s.want("target 4, takeBackFailed, backed off 5m0s")
	s.drain(ledger.Deleting, "a", "b")
	s.want("target 4, call 4>0 a b c d, backed off 5m0s")
}

func TestAGroupIsNoLongerHalfBuilt(t *testing.T) {
	t.Run("when the rest comes after all", func(t *testing.T) {
		s := newScript(t)
		halfBuilt(s)
		s.answer(provider.ErrRefused)
		s.want("target 4, takeBackFailed, backed off 5m0s")
		s.register("c", true)
		s.register("d", true)
		s.want("target 4, backed off 5m0s")
		expect.Equivalent(t, "half built", s.record.HalfBuilt.IsZero(), true)
	})
	t.Run("when the rest is bought again", func(t *testing.T) {
		s := newScript(t)
		halfBuilt(s)
		s.resize(2, "c", "d")
		s.after(10*time.Minute, "target 2, takenBack")
		s.order(2)
		s.want("target 4, call 2>4")
		expect.Equivalent(t, "half built", s.record.HalfBuilt.IsZero(), true)
	})
}

func TestAGroupInUseIsNotHalfBuiltWhenItsTopUpFails(t *testing.T) {
	for name, prepare := range map[string]func(*script){
		"it was whole": func(s *script) {
			s.group.Max = 2
			s.want("target 0")
		},
		"it was found with some nodes": func(s *script) { s.group.Max, s.record = 4, nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.options.Group.ZeroOrMaxNodeScaling.Value = true
			prepare(s)
			s.cloud.Target = 2
			for _, id := range []string{"a", "b"} {
				s.instance(id, provider.Running)
				s.register(id, true)
			}
			s.after(time.Hour, "target 2")
			s.after(time.Hour, "target 2")

			s.group.Max = 4
			s.order(2)
			s.want("target 4, call 2>4")
			s.answer(provider.ErrRefused)
			s.want("target 2, cloudProviderError, backed off 5m0s")
			expect.Equivalent(t, "half built", s.record.HalfBuilt, time.Time{})
		})
	}
}
