package guard

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}

const (
	free       = ""
	held       = "Cluster Autoscaler ca-0 holds Lease there/ca"
	unreadable = "Lease here/ca cannot be read: forbidden"
)

// rig is a guard over the namespaces here and there. Only the second ever has a Lease.
type rig struct {
	*Guard
	coordinationclient.LeaseInterface
	t *testing.T

	namespace string
	lease     *coordinationv1.Lease
	err       error
	shared    []string
}

func inRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.restart()
		test(r)
	})
}

func (r *rig) restart() {
	r.Guard = New(r, []types.NamespacedName{{Namespace: "here", Name: "ca"}, {Namespace: "there", Name: "ca"}}, func() []string { return r.shared })
}

func (r *rig) Leases(namespace string) coordinationclient.LeaseInterface {
	r.namespace = namespace
	return r
}

func (r *rig) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	if r.err == nil && (r.lease == nil || r.namespace != "there") {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return r.lease, r.err
}

// renew is done by a holder whose clock is off by skew.
func (r *rig) renew(skew time.Duration) {
	r.lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("ca-0"), LeaseDurationSeconds: new(int32(10)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(skew)},
	}}
}

func (r *rig) after(pause time.Duration, want string) Verdict {
	r.t.Helper()
	time.Sleep(pause)
	r.Look(r.t.Context())
	got, _ := r.Verdict()
	if !strings.HasSuffix(got.Reason, want) || r.Objects() != (want != free) {
		r.t.Fatalf("got the reason %q, want %q", got.Reason, want)
	}
	return got
}

func TestOnlyRenewalsCountWhateverTheHoldersClockSays(t *testing.T) {
	for _, skew := range []time.Duration{0, -24 * time.Hour, 24 * time.Hour} {
		inRig(t, func(r *rig) {
			r.after(0, free)
			for range 10 {
				r.renew(skew)
				r.after(9*time.Second, held)
			}
			if within, beyond := r.after(9*time.Second, held), r.after(10*time.Second, held); !within.Renewed || beyond.Renewed {
				r.t.Errorf("Renewed is %t within the duration and %t beyond it", within.Renewed, beyond.Renewed)
			}
			r.after(time.Second, free)
			r.renew(skew)
			r.after(0, held)
		})
	}
}

func TestALeaseWithoutAHolderIsFreeAtOnce(t *testing.T) {
	for _, lease := range []*coordinationv1.Lease{nil, {}, {Spec: coordinationv1.LeaseSpec{HolderIdentity: new("")}}} {
		inRig(t, func(r *rig) {
			r.renew(0)
			r.after(0, held)
			r.lease = lease
			r.after(0, free)
		})
	}
}

func TestALeaseWithNothingButAHolderLapsesToo(t *testing.T) {
	inRig(t, func(r *rig) {
		r.lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: new("ca-0")}}
		r.after(0, held)
		r.after(29*time.Second, held)
		r.after(time.Second, free)
	})
}

func TestANewcomerTakesItsPeersWordForALapse(t *testing.T) {
	inRig(t, func(r *rig) {
		r.renew(0)
		r.after(0, held)
		r.shared = r.after(time.Minute, free).Lapsed
		r.restart()
		r.after(0, free)
		r.renew(0)
		r.restart()
		r.after(0, held)
	})
}

func TestAFailedReadProvesNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		forbidden := errors.New("forbidden")
		r.err = forbidden
		if r.after(time.Hour, unreadable).Renewed {
			r.t.Error("a Lease that was never read counts as renewed")
		}
		r.err = nil
		r.after(0, free)
		r.err = forbidden
		r.after(time.Hour, free)

		r.err = nil
		r.renew(0)
		r.after(0, held)
		r.err = forbidden
		r.after(time.Hour, held)
		r.err = nil
		r.after(0, free)
	})
}

func TestWorkStopsAndStartsWithTheVerdict(t *testing.T) {
	inRig(t, func(r *rig) {
		steps := make(chan string, 10)
		want := func(want ...string) {
			r.t.Helper()
			synctest.Wait()
			var got []string
			for len(steps) > 0 {
				got = append(got, <-steps)
			}
			if strings.Join(got, " ") != strings.Join(want, " ") {
				r.t.Errorf("got %q, want %q", got, want)
			}
		}
		r.renew(0)
		r.after(0, held)
		ctx, stop := context.WithCancel(r.t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			r.While(ctx, func(ctx context.Context) { steps <- "start"; <-ctx.Done(); steps <- "stop" })
		})
		want()
		r.after(time.Minute, free)
		want("start")
		r.renew(0)
		r.after(0, held)
		want("stop")
		r.after(time.Minute, free)
		want("start")
		stop()
		running.Wait()
		want("stop")
	})
}
