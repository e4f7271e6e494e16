package nodegroup

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var errLostReply = errors.New("connection reset")

// growing has just called for two more instances, at a provider with the given version.
func growing(t *testing.T, version string) *script {
	s := newScript(t, "a")
	s.cloud.Version = version
	s.order(2)
	s.want("target 3, call 1>3")
	return s
}

// grown has seen that call take effect, and no instance yet.
func grown(t *testing.T) *script {
	s := growing(t, "")
	s.answer(nil)
	s.cloud.Target = 3
	s.want("target 3, grown")
	return s
}

func TestOneOperationAtATime(t *testing.T) {
	s := growing(t, "")
	expect.Equivalent(t, "unstarted", s.unstarted(), 0)
	s.answer(nil)
	s.order(1)
	s.want("target 3, in flight")
	s.cloud.Target = 3
	s.want("target 4, grown, call 3>4")
}

func TestGrowthStopsAtTheMaximum(t *testing.T) {
	s := newScript(t, "a")
	s.order(20)
	s.want("target 10, call 1>10")
	s.cloud.Target = 12
	s.answer(nil)
	s.order(1)
	s.want("target 12, grown")
	expect.Equivalent(t, "unstarted", s.unstarted(), 0)
}

func TestAnOrderAddsToAPersonsResize(t *testing.T) {
	s := newScript(t, "a")
	before := s.record.Epoch
	s.cloud.Target = 5
	s.want("target 5")
	expect.Equivalent(t, "the epoch moved", s.record.Epoch > before, true)
	s.cloud.Target = 4
	s.order(1)
	s.after(10*time.Second, "target 5, call 4>5")
}

func TestRefusals(t *testing.T) {
	for err, want := range map[error]string{
		provider.ErrRefused:    "target 1, cloudProviderError, backed off 5m0s",
		provider.ErrOutOfStock: "target 1, outOfStock, backed off 5m0s",
		provider.ErrStale:      "target 2, call 1>2",
	} {
		s := growing(t, "v1")
		s.answer(err)
		s.order(1)
		s.want(want)
		expect.Equivalent(t, "unstarted", s.unstarted(), 0)
	}
}

func TestBackoffDoublesAndResets(t *testing.T) {
	s := newScript(t, "a")
	for _, step := range []struct {
		pause time.Duration
		rest  string
	}{{time.Second, "5m0s"}, {5 * time.Minute, "10m0s"}, {10 * time.Minute, "20m0s"}, {20 * time.Minute, "30m0s"}, {4 * time.Hour, "5m0s"}} {
		s.order(1)
		s.after(step.pause, "target 2, call 1>2")
		s.answer(provider.ErrOutOfStock)
		s.want("target 1, outOfStock, backed off " + step.rest)
	}
}

func TestAnUnknownOutcomeClosesTheSlotForTheSettleTime(t *testing.T) {
	s := growing(t, "")
	s.answer(errLostReply)
	s.order(1)
	s.after(time.Minute, "target 3, in flight")
	s.want("target 1, cloudProviderError, backed off 5m0s")
	expect.Equivalent(t, "unstarted", s.unstarted(), 0)
	s.cloud.Target = 3
	s.want("target 3, backed off 5m0s")
}

func TestALateEffectCounts(t *testing.T) {
	s := growing(t, "")
	s.answer(errLostReply)
	s.after(59*time.Second, "target 3, in flight")
	s.cloud.Target = 3
	s.want("target 3, grown")

	s = growing(t, "")
	s.cloud.Target = 5 // A person added two as well, or five alone.
	s.want("target 3, in flight")
	s.after(time.Minute, "target 5, grown")
}

func TestAReadFromWithinTheSettleTimeProvesNothing(t *testing.T) {
	s := growing(t, "")
	s.readFor = 20 * time.Second
	s.after(70*time.Second, "target 3, in flight")
}

func TestOnlyACallWithAPreconditionIsRepeated(t *testing.T) {
	s := growing(t, "v1")
	s.answer(errLostReply)
	s.want("target 3, call 1>3")
	expect.Equivalent(t, "precondition", s.record.Operation.Version, "v1")
	s.handingOver = true
	s.want("target 3, in flight")
	s.handingOver = false
	s.after(30*time.Second, "target 3, in flight")
	s.cloud.Version = "v2"
	s.want("target 1")
}

func TestTheRefusalOfARepeatLeavesTheFirstCallInFlight(t *testing.T) {
	for _, err := range []error{provider.ErrRefused, provider.ErrStale} {
		s := growing(t, "v1")
		s.answer(err)
		s.reply.repeat = true
		s.want("target 3, call 1>3")
		s.cloud.Target, s.cloud.Version = 3, "v2"
		s.want("target 3, grown")
	}
}

// Both replicas work on a group for a moment when it is pinned to another shard.
func TestTheRefusalOfTheFirstCallLeavesASuccessorsRepeatInFlight(t *testing.T) {
	for _, err := range []error{provider.ErrTransient, provider.ErrOutOfStock} {
		s := growing(t, "v1")
		s.want("target 3, call 1>3") // The successor knows of no reply.
		s.answer(err)
		s.handingOver = true
		s.want("target 3, in flight")
	}
}

func TestAnOperationThatWasNeverCalledEndsAtOnce(t *testing.T) {
	s := growing(t, "")
	s.uncalled = s.record.Operation.Started
	s.want("target 1")
}

func TestGrowthAtAnUnreadableProvider(t *testing.T) {
	for err, want := range map[error]string{
		nil:               "target 3, grown",
		errLostReply:      "target 1, cloudProviderError, backed off 5m0s",
		provider.ErrStale: "target 1, cloudProviderError, backed off 5m0s",
	} {
		s := growing(t, "v1")
		s.answer(err)
		s.readError = strings.Repeat("é", 1<<20)
		s.want("target 3, in flight")
		s.after(time.Minute, want)
		expect.Equivalent(t, "the length of the stored error", len(s.record.ReadError), maxMessage)
	}
}

func TestAStockOutIsTakenBack(t *testing.T) {
	s := grown(t)
	s.instance("b", provider.Creating)
	s.instance("c", provider.Creating, &provider.Failure{OutOfStock: true})
	s.nodeless = map[string]bool{"c": true}
	s.want("target 3, outOfStock, call 3>2 c, backed off 5m0s")
	expect.Equivalent(t, "instances to delete", s.record.Operation.Delete, []provider.InstanceToDelete{{ID: "c", Failed: true}})

	s.answer(provider.ErrRefused)
	s.want("target 3, takeBackFailed, backed off 5m0s")
	s.after(cleanupRetry, "target 3, call 3>2 c, backed off 5m0s")
	s.cloud.Target = 2
	s.instance("c", "")
	s.want("target 2, takenBack, backed off 5m0s")
	expect.Equivalent(t, "lost", s.record.GivenUp(), 0)
}

func TestAnInstanceThatNeverRegistersGoesOnlyAfterALiveRead(t *testing.T) {
	s := grown(t)
	s.instance("b", provider.Running)
	s.instance("c", provider.Running)
	s.want("target 3")
	s.after(15*time.Minute, "target 3")
	s.want("target 3, timeout, backed off 5m0s")
	expect.Equivalent(t, "lost", s.record.GivenUp(), 2)

	s.register("b", true)
	s.nodeless = map[string]bool{"b": true, "c": true}
	s.want("target 3, call 3>2 c, backed off 5m0s")
}

func TestRequestsWithoutAnInstanceAreTakenBackDownToTheMinimum(t *testing.T) {
	s := grown(t)
	s.group.Min = 2
	s.after(15*time.Minute, "target 3, timeout, call 3>2, backed off 5m0s")
	s.answer(provider.ErrRefused)
	s.want("target 3, revertFailed, backed off 5m0s")
	s.after(cleanupRetry, "target 3, call 3>2, backed off 5m0s")
	s.cloud.Target = 2
	s.want("target 2, takenBack, backed off 5m0s")
	expect.Equivalent(t, "lost", s.record.GivenUp(), 1)

	s.cloud.Target = 6 // A person's requests get their own time.
	s.want("target 6, backed off 5m0s")
}

func TestANodeThatNeverStartsBacksOffItsGroupOnce(t *testing.T) {
	s := newScript(t, "a")
	s.cloud.Target = 2
	s.instance("b", provider.Running)
	s.register("b", true, corev1.Taint{Key: corev1.TaintNodeNotReady})
	s.want("target 2")
	s.after(15*time.Minute, "target 2, timeout, backed off 5m0s")
	s.register("a", false)
	s.after(time.Hour, "target 2")
}

func TestAPausedGroupIsLeftAlone(t *testing.T) {
	s := grown(t)
	s.group.Mode = shard.Paused
	s.order(1)
	s.want("target 3")
	expect.Equivalent(t, "unstarted", s.unstarted(), 0)
	s.after(15*time.Minute, "target 3, timeout, backed off 5m0s")
}

func TestALostRecordIsQuietForTheSettleTime(t *testing.T) {
	s := growing(t, "")
	s.record = nil
	s.want("target 1")
	expect.Equivalent(t, "unstarted", s.unstarted(), 0)
	s.order(1)
	s.cloud.Target = 3
	s.after(59*time.Second, "target 3")
	s.want("target 4, call 3>4")
}

func TestARecordThatWasSeenToVanishKeepsItsOperation(t *testing.T) {
	for pause, want := range map[time.Duration]string{time.Second: "target 3, in flight", time.Hour: "target 1"} {
		s := growing(t, "")
		s.record, s.vanished = nil, s.record
		s.after(pause, want)
	}
}

// A restore of etcd may have undone the purchase, or the record may have gone before the call was made.
func TestAnOperationFromALostRecordThatShowsNoEffectBacksNothingOff(t *testing.T) {
	for name, lose := range map[string]func(*script){
		"the record":              func(*script) {},
		"the orders with it, too": func(s *script) { s.orders = ledger.Orders{} },
	} {
		t.Run(name, func(t *testing.T) {
			s := growing(t, "")
			s.answer(nil)
			s.record, s.vanished = nil, s.record
			lose(s)
			s.want("target 3, in flight")
			s.after(59*time.Second, "target 3, in flight")
			s.want("target 1")

			s.order(1)
			s.want("target 2, call 1>2")
			s.after(61*time.Second, "target 1, cloudProviderError, backed off 5m0s")
		})
	}
}
