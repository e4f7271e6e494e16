package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cacompat/standby"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// standbyPollInterval is how often Cluster Autoscaler renews its Lease by default.
	standbyPollInterval = 2 * time.Second
)

// newStandbyDetector always reads the Lease in --namespace: Cluster Autoscaler keeps it there even when told another.
func newStandbyDetector(client kubernetes.Interface, store *ledger.Store, o config.Options) *standby.Detector {
	namespaces := []string{o.Namespace, cmp.Or(o.Guard.Namespace, o.Namespace)}
	return standby.New(client, o.Guard.Lease, namespaces, func() []string { return standbyOf(store.State()).Lapsed })
}

func standbyOf(state *ledger.State) ledger.Standby { return *cmp.Or(state.Standby, &ledger.Standby{}) }

// shareVerdict runs on the coordinator. It tells people and peers what its detector has found.
func (r *Replica) shareVerdict(ctx context.Context) error {
	verdict := r.standby.Verdict()
	state := r.store.State()
	stored := standbyOf(state)
	next := ledger.Standby{Reason: verdict.Reason, Lapsed: verdict.Lapsed}
	if verdict.Reason != "" {
		r.report.StandingBy(verdict.Reason)
		next.Lapsed = stored.Lapsed
	}
	var err error
	if next.Reason != stored.Reason || !slices.Equal(next.Lapsed, stored.Lapsed) {
		err = r.store.UpdateStandby(ctx, func(_ *ledger.State, stored *ledger.Standby) error {
			*stored = next
			return nil
		})
		if err == nil && stored.Reason != "" && next.Reason == "" {
			r.report.Resumed()
		}
	}
	if verdict.Alive {
		err = errors.Join(err, r.outdateRecords(ctx, state))
	}
	return err
}

// outdateRecords keeps the planners, once they resume, from buying what Cluster
// Autoscaler has bought meanwhile, and from trusting timers that nobody watched.
func (r *Replica) outdateRecords(ctx context.Context, seen *ledger.State) error {
	var errs []error
	for id, record := range seen.Records {
		if record.ReadError != "" && len(record.Timers.Unneeded) == 0 && seen.Unstarted(id) == 0 {
			continue
		}
		err := r.store.UpdateRecord(ctx, id, func(state *ledger.State, record *ledger.Record) error {
			if state.Records[id] == nil || !r.standby.Active() {
				return ledger.ErrOutdated
			}
			record.MarkUnreadInStandby()
			record.Timers.Unneeded = nil
			if state.Orders != nil {
				record.CancelUnstarted(state.Orders.Groups[id].Ordered)
			}
			return nil
		})
		if !errors.Is(err, ledger.ErrOutdated) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
