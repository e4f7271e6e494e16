package standby

import (
	"context"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}

const (
	free       = ""
	held       = "Cluster Autoscaler ca-0 holds Lease there/ca"
	unreadable = "Lease here/ca cannot be read"
)

// rig is a guard that is given the namespace here. Only the namespace there ever has a Lease.
type rig struct {
	*Detector
	t      *testing.T
	server *memapi.Server
	api    kubernetes.Interface

	// fails gives the status with which one of the guard's requests fails, or 0.
	fails  func(path string) int
	shared []string
}

func inRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, server: memapi.New(), fails: always(0)}
		defer r.server.Close()
		r.api = kubernetes.NewForConfigOrDie(r.server.Config())
		r.restart()
		test(r)
	})
}

func always(status int) func(string) int { return func(string) int { return status } }

func (r *rig) restart() {
	config := r.server.Config()
	config.Transport = r
	r.Detector = New(kubernetes.NewForConfigOrDie(config), "ca", []string{"here"}, func() []string { return r.shared })
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if status := r.fails(request.URL.Path); status != 0 {
		return &http.Response{StatusCode: status, Body: http.NoBody}, nil
	}
	return r.server.Config().Transport.RoundTrip(request)
}

// setLease deletes the Lease if spec is nil.
func (r *rig) setLease(spec *coordinationv1.LeaseSpec) {
	leases := r.api.CoordinationV1().Leases("there")
	if err := leases.Delete(r.t.Context(), "ca", metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		expect.NoError(r.t, err)
	}
	if spec != nil {
		_, err := leases.Create(r.t.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "ca"}, Spec: *spec}, metav1.CreateOptions{})
		expect.NoError(r.t, err)
	}
}

// refresh is done by a holder whose clock is off by skew.
func (r *rig) refresh(skew time.Duration) {
	r.setLease(&coordinationv1.LeaseSpec{
		HolderIdentity: new("ca-0"), LeaseDurationSeconds: new(int32(10)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(skew)},
	})
}

func (r *rig) after(pause time.Duration, want string) Verdict {
	r.t.Helper()
	time.Sleep(pause)
	r.Poll(r.t.Context())
	got := r.Verdict()
	if !strings.Contains(got.Reason, want) || r.Active() != (want != free) {
		r.t.Fatalf("got the reason %q, want %q", got.Reason, want)
	}
	return got
}

func TestOnlyRenewalsCountWhateverTheHoldersClockSays(t *testing.T) {
	for _, skew := range []time.Duration{0, -24 * time.Hour, 24 * time.Hour} {
		inRig(t, func(r *rig) {
			r.after(0, free)
			for range 10 {
				r.refresh(skew)
				r.after(9*time.Second, held)
			}
			if within, beyond := r.after(9*time.Second, held), r.after(10*time.Second, held); !within.Alive || beyond.Alive {
				r.t.Errorf("Alive is %t within the duration and %t beyond it", within.Alive, beyond.Alive)
			}
			r.after(time.Second, free)
			r.refresh(skew)
			r.after(0, held)
		})
	}
}

func TestALeaseWithoutAHolderIsFreeAtOnce(t *testing.T) {
	for _, spec := range []*coordinationv1.LeaseSpec{nil, {}, {HolderIdentity: new("")}} {
		inRig(t, func(r *rig) {
			r.refresh(0)
			r.after(0, held)
			r.setLease(spec)
			r.after(0, free)
		})
	}
}

func TestALeaseWithNothingButAHolderLapsesToo(t *testing.T) {
	inRig(t, func(r *rig) {
		r.setLease(&coordinationv1.LeaseSpec{HolderIdentity: new("ca-0")})
		r.after(0, held)
		r.after(29*time.Second, held)
		r.after(time.Second, free)
	})
}

func TestALeaseThatNobodyRenewsLapsesWhateverItClaims(t *testing.T) {
	inRig(t, func(r *rig) {
		r.setLease(&coordinationv1.LeaseSpec{HolderIdentity: new(strings.Repeat("x", 1<<20)), LeaseDurationSeconds: new(int32(math.MaxInt32))})
		reason := r.after(0, "holds Lease there/ca").Reason
		lapsed := r.after(2*time.Minute, free).Lapsed
		if size := len(reason) + len(lapsed[0]); size > 1000 {
			r.t.Errorf("the verdict would take %d bytes of the shared state", size)
		}
	})
}

func TestANewcomerTakesItsPeersWordForALapse(t *testing.T) {
	inRig(t, func(r *rig) {
		r.refresh(0)
		r.after(0, held)
		r.shared = r.after(time.Minute, free).Lapsed
		r.restart()
		r.after(0, free)
		r.refresh(0)
		r.restart()
		r.after(0, held)
	})
}

func TestAFailedReadProvesNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		forbidden := always(http.StatusForbidden)
		r.fails = forbidden
		if r.after(time.Hour, unreadable).Alive {
			r.t.Error("a Lease that was never read counts as renewed")
		}
		r.fails = always(0)
		r.after(podSearchInterval, free)
		r.fails = forbidden
		r.after(time.Hour, free)

		r.fails = always(0)
		r.refresh(0)
		r.after(podSearchInterval, held)
		r.fails = forbidden
		r.after(time.Hour, held)
		r.fails = always(0)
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
		r.refresh(0)
		r.after(0, held)
		ctx, stop := context.WithCancel(r.t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			r.While(ctx, func(ctx context.Context) { steps <- "start"; <-ctx.Done(); steps <- "stop" })
		})
		want()
		r.after(time.Minute, free)
		want("start")
		r.refresh(0)
		r.after(0, held)
		want("stop")
		r.after(time.Minute, free)
		want("start")
		stop()
		running.Wait()
		want("stop")
	})
}
