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

const (
	namespace = "kube-system"
	// calmTime is how long the cluster has to come to rest after the last fault, and restTime how long it must stay so.
	calmTime, restTime = 10 * time.Minute, 5 * time.Second
)

// world is everything around the replicas, and the truth that they are judged by.
type world struct {
	dice
	*trace
	server *memapi.Server
	// api is the client of everybody but the replicas.
	api     kubernetes.Interface
	options config.Options
	// fenced says whether the cloud takes a version as a precondition.
	fenced bool
	// lateness is how long after its deadline a call may land.
	lateness time.Duration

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
	// shardModes is the live configuration's.
	shardModes map[string]shard.Mode

	trap *trap
	// Until these, replies get lost, calls land late, pods ignore taints, and watches miss drains.
	lossUntil, lateUntil, intrudeUntil, missUntil time.Time
	// addedByHand and removedByHand count machines that a person is to blame for.
	addedByHand, removedByHand int
	scheduling                 bool
}

func newWorld(seed uint64, lateness time.Duration) *world {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	time.Sleep(d.seconds(0, 3600)) // The runtime's choices follow the clock.
	w := &world{
		dice: d, trace: newTrace(), server: memapi.New(), lateness: lateness,
		store: ledger.NewStore(nil), leases: map[string]lease{}, shardModes: map[string]shard.Mode{},
	}
	w.api = kubernetes.NewForConfigOrDie(w.connection())
	w.state, _ = w.store.State()
	w.populate()
	return w
}

func (w *world) connection() *rest.Config {
	api := w.server.Config()
	api.ContentType = runtime.ContentTypeProtobuf
	return api
}

func (w *world) run() *trace {
	calm := time.Now().Add(w.seconds(30, 90))
	w.repeat(calm, 2, 16, w.changeDemand)
	w.repeat(calm, 1, 10, w.chooseFaults())
	for !w.over && ahead(calm) {
		w.tick()
	}
	w.calmDown()
	for busyAt := time.Now(); !w.over && time.Since(busyAt) < restTime; w.tick() {
		if unrest := w.unrest(); unrest != "" {
			busyAt = time.Now()
			w.require(comesToRest, time.Since(calm) < calmTime, "%s after the last fault, %s", calmTime, unrest)
		}
	}
	w.tell("CHECKER", "the cluster is at rest")
	w.over = true
	for _, p := range w.processes {
		p.kill()
	}
	w.server.Close()
	time.Sleep(time.Hour) // Every sleeper wakes, and finds that it is over.
	return w.trace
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
	w.tell("FAULT", "no more begin, and every mode is taken back")
	w.trap = nil
	clear(w.shardModes)
	for _, g := range w.groups {
		g.mode = ""
	}
	w.publishConfig()
}
