package observe

import "time"

// Arrivals counts the times that a pod has become unschedulable, or has changed while it was.
type Arrivals struct {
	Pods int
	Last time.Time
}

// Arrivals returns the count since the start.
func (o *Observer) Arrivals() Arrivals {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.arrivals
}

// noteArrival runs under the lock.
func (o *Observer) noteArrival() {
	o.arrivals = Arrivals{o.arrivals.Pods + 1, time.Now()}
	o.Demanded.Fire()
}
