//go:build e2e

package simulation

import (
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const namespace = "kube-system"

// world is everything around the replicas, and the truth that they are judged by.
type world struct {
	seed uint64
	dice
	*trace
	server *memapi.Server
	// api is the client of everybody but the replicas.
	api     kubernetes.Interface
	options config.Options
	// fenced says whether the cloud takes a version as a precondition.
	fenced bool
	// mixed says whether the cluster is one mixed pool, and scoring whether the scheduler ranks the feasible nodes.
	mixed, scoring bool
	// podGroups says whether it is one pool of gangs.
	podGroups bool
	// priced says whether that pool has prices.
	priced bool
	pricing
	// rolled says whether its nodes become due to be replaced.
	rolled bool
	batchWork
	// surging says whether it has the option surge, and surgeDisturbances how many more surges may be disturbed on purpose.
	surging           bool
	surgeDisturbances int
	// evacuated is the group whose evacuation is left on, or nil.
	evacuated *group
	// lateness is how long after its deadline a call may land.
	lateness time.Duration

	quota  quota
	pools  []*pool
	groups []*group
	// processes has every one ever started, and slots says which replicas should run.
	processes []*process
	slots     []bool
	names     int

	// store holds what the API has stored, with no delay.
	store  *ledger.Store
	state  *ledger.State
	leases map[string]lease
	// shardModes and budgets are the live configuration's.
	shardModes map[string]shard.Mode
	budgets    []budget

	trap *trap
	// Until these, replies get lost, calls land late, pods ignore taints, and watches miss drains.
	lossUntil, lateUntil, intrudeUntil, missUntil time.Time
	// Until these, the cloud throttles most changes, and fails after half of each.
	throttledUntil, partialUntil time.Time
	// addedByHand and removedByHand count machines that a person is to blame for.
	addedByHand, removedByHand int
	// reacting says that the controllers and the scheduler are about to run.
	reacting bool

	worldEvidence
}

func newWorld(seed uint64, lateness time.Duration) *world {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	time.Sleep(d.seconds(0, 3600)) // The runtime's choices follow the clock.
	w := &world{
		seed: seed, dice: d, trace: newTrace(), server: memapi.New(), lateness: lateness, mixed: isMixed(seed), priced: isPriced(seed), rolled: isRolled(seed),
		store: ledger.NewStore(nil), leases: map[string]lease{}, shardModes: map[string]shard.Mode{},
	}
	w.batch = isBatch(seed)
	w.podGroups = hasPodGroups(seed)
	w.api = kubernetes.NewForConfigOrDie(w.connection())
	w.state = w.store.State()
	w.surging = isSurging(seed)
	w.populate()
	w.drawQuota(seed)
	if hasBudgets(seed) {
		w.drawBudgets(seed)
	}
	return w
}

func (w *world) connection() *rest.Config {
	api := w.server.Config()
	api.ContentType = runtime.ContentTypeProtobuf
	return api
}

func (w *world) run() *trace {
	var calm time.Time
	switch {
	case w.mixed:
		calm = w.disturbMixed()
	case w.batch:
		calm = w.disturbOften(w.changeBatchDemand)
	case w.podGroups:
		calm = w.disturbOften(w.changeGangs)
	default:
		calm = w.disturbOften(w.changeUniformDemand)
	}
	if w.priced {
		calm = w.disturbPriced(calm)
	}
	if w.rolled {
		calm = w.disturbRolled(calm)
	}
	if hasNotices(w.seed) {
		calm = w.disturbWithNotices(calm)
	}
	for !w.over && ahead(calm) {
		w.tick()
	}
	w.calmDown()
	w.awaitRest()
	if w.priced {
		w.checkBill()
	}
	if w.batch {
		w.checkNothingIsLeftBought()
	}
	w.checkDeployments()
	w.tell("CHECKER", "the cluster is at rest")
	w.over = true
	for _, p := range w.processes {
		p.kill()
	}
	w.server.Close()
	time.Sleep(time.Hour) // Every sleeper wakes, and finds that it is over.
	return w.trace
}

// disturbOften starts changes of demand and faults in quick succession, and returns when they end.
func (w *world) disturbOften(changeDemand func()) time.Time {
	calm := time.Now().Add(w.seconds(30, 90))
	w.repeat(calm, 2, 16, changeDemand)
	w.repeat(calm, 1, 10, w.chooseFaults())
	return calm
}

func (w *world) tick() {
	time.Sleep(time.Second)
	w.survey()
}

// after makes a step of the world's own.
func (w *world) after(delay time.Duration, step func()) {
	time.AfterFunc(delay, func() {
		if !w.over {
			step()
			w.survey()
		}
	})
}

func (w *world) repeat(until time.Time, low, high float64, step func()) {
	w.after(w.seconds(low, high), func() {
		if ahead(until) {
			step()
			w.repeat(until, low, high, step)
		}
	})
}

// calmDown takes back the faults that do not end by themselves.
func (w *world) calmDown() {
	w.tell("FAULT", "no more begin, and the modes that they set are taken back")
	w.trap = nil
	clear(w.shardModes)
	w.dropWindows()
	for _, g := range w.groups {
		g.mode = ""
	}
	if w.evacuated != nil {
		w.evacuated.mode = shard.Evacuate
	}
	w.publishConfig()
}
