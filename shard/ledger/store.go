package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard"
)

const (
	// updateTimeout bounds one update, with its retries.
	updateTimeout = 10 * time.Second
	// longestTurn is how long a write of the drains that hangs holds up the next.
	longestTurn = time.Second
)

// ErrOutdated is for a change to return when the state has moved too far for it.
var ErrOutdated = errors.New("the shared state has moved on")

// ConfigMaps is the part of client-go's interface that a Store uses.
type ConfigMaps interface {
	List(context.Context, metav1.ListOptions) (*corev1.ConfigMapList, error)
	Create(context.Context, *corev1.ConfigMap, metav1.CreateOptions) (*corev1.ConfigMap, error)
	Update(context.Context, *corev1.ConfigMap, metav1.UpdateOptions) (*corev1.ConfigMap, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// Store keeps the shared state in ConfigMaps. It takes in no read of its own: one
// watch feeds it through OnUpdate, OnDelete and Replace. So it never holds another
// replica's write without all that were made before it.
//
// Each Update method calls change with the latest state and a private copy of
// the object, zero if it is missing. It writes the copy by a conditional update if
// that differs, and starts again on a conflict. An error from change ends it.
type Store struct {
	// Changed fires when there is a later State, and Reassigned only when that has another Assignment.
	Changed, Reassigned wake.Signal

	configMaps ConfigMaps
	// drainsTurn is held by a goroutine that writes the drains, for longestTurn at most.
	drainsTurn *semaphore.Weighted

	mu      sync.Mutex
	objects map[string]object
	state   *State
	// beforeList is what objects was when the list now under way was requested.
	beforeList map[string]object
	// rolledBack has the versions of the objects that count as lost but are still stored.
	rolledBack map[string]string
}

// NewStore returns an empty store that writes to the given namespace's ConfigMaps.
func NewStore(configMaps ConfigMaps) *Store {
	return &Store{
		configMaps: configMaps,
		drainsTurn: semaphore.NewWeighted(1),
		objects:    map[string]object{},
		rolledBack: map[string]string{},
		state:      &State{Records: map[string]*Record{}, DeletedRecords: map[string]*Record{}, Unreadable: map[string]error{}},
	}
}

// UpdateAssignment changes the Assignment.
func (s *Store) UpdateAssignment(ctx context.Context, change func(*State, *shard.Assignment) error) error {
	return update(ctx, s, assignmentName, change)
}

// UpdateOrders changes the Orders.
func (s *Store) UpdateOrders(ctx context.Context, change func(*State, *Orders) error) error {
	return update(ctx, s, ordersName, change)
}

// UpdateDrains changes the Drains. Its callers take turns: each drain has a goroutine, and n of them that
// wrote at once would conflict with each other, and make n²/2 requests. No promise depends on the turns.
func (s *Store) UpdateDrains(ctx context.Context, change func(*State, *Drains) error) error {
	// The write has a timeout of its own, or a long queue would have each request cut off in flight.
	waiting, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	if err := s.drainsTurn.Acquire(waiting, 1); err != nil {
		return fmt.Errorf("waiting to write %s: %w", drainsName, err)
	}
	endTurn := sync.OnceFunc(func() { s.drainsTurn.Release(1) })
	defer endTurn()
	defer time.AfterFunc(longestTurn, endTurn).Stop()
	return update(ctx, s, drainsName, change)
}

// UpdateExistingDrains is UpdateDrains, but fails with ErrOutdated if their object is missing, which is for the coordinator to mend.
func (s *Store) UpdateExistingDrains(ctx context.Context, edit func(*Drains)) error {
	return s.UpdateDrains(ctx, func(state *State, drains *Drains) error {
		if state.Drains == nil {
			return ErrOutdated
		}
		edit(drains)
		return nil
	})
}

// UpdateSettings changes the Settings.
func (s *Store) UpdateSettings(ctx context.Context, change func(*State, *Settings) error) error {
	return update(ctx, s, settingsName, change)
}

// UpdateSetup changes the Setup.
func (s *Store) UpdateSetup(ctx context.Context, change func(*State, *Setup) error) error {
	return update(ctx, s, setupName, change)
}

// UpdateHistory changes the History.
func (s *Store) UpdateHistory(ctx context.Context, change func(*State, *History) error) error {
	return update(ctx, s, historyName, change)
}

// UpdateStandby changes the Standby.
func (s *Store) UpdateStandby(ctx context.Context, change func(*State, *Standby) error) error {
	return update(ctx, s, standbyName, change)
}

// UpdatePrices changes the Prices.
func (s *Store) UpdatePrices(ctx context.Context, change func(*State, *Prices) error) error {
	return update(ctx, s, pricesName, change)
}

// UpdateRecord changes a group's Record.
func (s *Store) UpdateRecord(ctx context.Context, group string, change func(*State, *Record) error) error {
	return update(ctx, s, recordName(group), func(state *State, record *Record) error {
		record.Group = group
		return change(state, record)
	})
}

// DeleteRecord removes a group's Record, or returns ErrOutdated if it has changed since it was seen.
func (s *Store) DeleteRecord(ctx context.Context, seen *Record) error {
	name := recordName(seen.Group)
	state, known := s.latest(name)
	if state.Records[seen.Group] != seen {
		return ErrOutdated
	}
	return s.delete(ctx, name, known.version)
}

func (s *Store) delete(ctx context.Context, name, version string) error {
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	err := s.configMaps.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(version))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrOutdated
	}
	return err
}

// CatchUp waits until the state has the Drains that are stored now, and so all that was written before them.
func (s *Store) CatchUp(ctx context.Context) error {
	stored, err := s.configMaps.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + drainsName})
	if err != nil {
		return err
	}
	if len(stored.Items) == 0 {
		return fmt.Errorf("%s is missing", drainsName)
	}
	for {
		_, known := s.latest(drainsName)
		if known.configMap != nil && Later(known.version, stored.Items[0].ResourceVersion) == known.version {
			return nil
		}
		if !s.awaitNewer(ctx, drainsName, known) {
			return fmt.Errorf("the watch on %s lags: %w", drainsName, ctx.Err())
		}
	}
}

// update is optimistic concurrency control: it applies change to the cached object, and writes the result
// with that object's resourceVersion as a precondition. So change has seen every earlier write of the
// object. An attempt costs one request at most; after a conflict it waits for the watch, and does not read.
func update[T any](ctx context.Context, s *Store, name string, change func(*State, *T) error) error {
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	for {
		state, known := s.latest(name)
		next, err := applyChange(state, name, known.configMap, change)
		if err != nil {
			return err
		}
		err = s.write(ctx, known.configMap, next)
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if !s.awaitNewer(ctx, name, known) {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
}

// applyChange returns what should replace current, which is nil for a missing object.
func applyChange[T any](state *State, name string, current *corev1.ConfigMap,
	change func(*State, *T) error) (*corev1.ConfigMap, error) {
	// What cannot be read may be a newer version's, and is never overwritten.
	err := state.Unreadable[name]
	value := new(T)
	if err == nil && current != nil {
		value, err = decode[T](current)
	}
	if err == nil {
		err = change(state, value)
	}
	if err != nil {
		return nil, err
	}
	return encode(name, value)
}

func (s *Store) write(ctx context.Context, current, next *corev1.ConfigMap) (err error) {
	name := next.Name
	switch {
	case current == nil:
		next, err = s.configMaps.Create(ctx, next, metav1.CreateOptions{})
	case maps.Equal(current.Data, next.Data):
		return nil
	default:
		// The resourceVersion in the metadata is what makes the update conditional.
		next.ObjectMeta = current.ObjectMeta
		next, err = s.configMaps.Update(ctx, next, metav1.UpdateOptions{})
	}
	if err == nil {
		s.OnUpdate(next)
	}
	s.trackRefusal(ctx, name, err)
	return err
}

// awaitNewer waits for the watch to deliver the write that ours conflicted with.
func (s *Store) awaitNewer(ctx context.Context, name string, outdated object) bool {
	return s.Changed.Until(ctx, func() bool {
		_, known := s.latest(name)
		return known != outdated
	})
}

func (s *Store) latest(name string) (*State, object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.objects[name]
}
