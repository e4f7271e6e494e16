package observe

import (
	"maps"
	"time"

	"github.com/shardscaler/shardscaler/simulator"
)

// Arrivals counts the times that a pod has become unschedulable, or has changed while it was, less those that were forgotten.
type Arrivals struct {
	Pods int
	// Last is when the last one came, even if it was forgotten.
	Last time.Time
	// Quietest is Last among the pods with the same node rules, for the rules where that is earliest.
	Quietest time.Time
}

// arrivalLog is what Arrivals are made of.
type arrivalLog struct {
	pods            int
	last            time.Time
	lastByNodeRules map[string]time.Time
}

// Arrivals takes time linear in the distinct node rules of those pods.
func (o *Observer) Arrivals() Arrivals {
	o.mu.Lock()
	defer o.mu.Unlock()
	quietest := o.arrivals.last
	for _, last := range o.arrivals.lastByNodeRules {
		if last.Before(quietest) {
			quietest = last
		}
	}
	return Arrivals{Pods: o.arrivals.pods, Last: o.arrivals.last, Quietest: quietest}
}

// ForgetArrivals keeps only the pods that have come since Arrivals returned these.
func (o *Observer) ForgetArrivals(planned Arrivals) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.arrivals.pods -= planned.Pods
	maps.DeleteFunc(o.arrivals.lastByNodeRules, func(_ string, last time.Time) bool { return !last.After(planned.Last) })
}

// noteArrival runs under the lock.
func (o *Observer) noteArrival(pod *simulator.Pod) {
	log := &o.arrivals
	if log.pods == 0 {
		log.lastByNodeRules = map[string]time.Time{}
	}
	log.pods++
	log.last = time.Now()
	log.lastByNodeRules[pod.Shape.NodeRulesID()] = log.last
	o.Demanded.Fire()
}
