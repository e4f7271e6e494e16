//go:build e2e

package simulation

import (
	"cmp"
	"slices"
)

// This is the model's scheduler. It shares no code with package simulator, whose predictions it judges.

// layout is a pool's Nodes and the pods bound to them, as they are or as a check supposes them to be.
type layout struct {
	pool     *pool
	machines []*machine
	// pods leaves out those of DaemonSets, whose room is always kept for them.
	pods []*pod
}

func (p *pool) layout() layout {
	return layout{
		pool:     p,
		machines: those(p.machines(), func(m *machine) bool { return m.registered }),
		pods: those(p.pods, func(pod *pod) bool {
			return pod.machine != nil && pod.machine.registered && pod.workload.kind != daemonSet
		}),
	}
}

func (l layout) withMachine(m *machine) layout {
	l.machines = append(slices.Clip(l.machines), m)
	return l
}

func (l layout) withoutMachine(m *machine) layout {
	l.machines = those(l.machines, func(other *machine) bool { return other != m })
	return l.withoutPods(func(p *pod) bool { return p.machine == m })
}

func (l layout) withPod(a *workload, m *machine) layout {
	l.pods = append(slices.Clip(l.pods), &pod{workload: a, machine: m})
	return l
}

func (l layout) withoutPods(gone func(*pod) bool) layout {
	l.pods = slices.DeleteFunc(slices.Clone(l.pods), gone)
	return l
}

// fitting returns the machines that could take one more of a workload's pods if they had no taints.
func (l layout) fitting(a *workload) []*machine {
	return those(l.machines, func(m *machine) bool { return l.fits(a, m) })
}

// feasible returns the machines that the scheduler may choose from.
func (l layout) feasible(a *workload) []*machine {
	return those(l.fitting(a), a.tolerates)
}

func (l layout) fits(a *workload, m *machine) bool {
	free := l.free(m)
	return a.selects(m) && m.group != a.vetoed && a.milliCPU <= free.milliCPU && a.mebibytes <= free.mebibytes && l.ruleHolds(a, m)
}

func (l layout) free(m *machine) resources {
	free := m.resources
	for _, a := range l.pool.workloads {
		if a.kind == daemonSet && a.selects(m) {
			free = free.minus(a.resources)
		}
	}
	for _, p := range l.pods {
		if p.machine == m {
			free = free.minus(p.workload.resources)
		}
	}
	return free
}

// ruleHolds follows Kubernetes: a terminating pod counts for affinity but not for
// spread, and a tainted Node is still a domain of a spread.
func (l layout) ruleHolds(a *workload, m *machine) bool {
	beside := func(of *workload) bool {
		return slices.ContainsFunc(l.pods, func(p *pod) bool { return p.workload == of && a.sameDomain(p.machine, m) })
	}
	switch a.rule {
	case apart:
		return !beside(a)
	case together:
		return beside(a) || !l.has(a)
	case following:
		return beside(a.leader)
	case spread:
		inDomainOf := func(m *machine) int {
			return count(l.pods, func(p *pod) bool {
				return p.workload == a && !p.ending && a.selects(p.machine) && a.sameDomain(p.machine, m)
			})
		}
		here := inDomainOf(m)
		return !slices.ContainsFunc(l.machines, func(other *machine) bool { return a.selects(other) && here+1-inDomainOf(other) > a.maxSkew })
	}
	return true
}

func (l layout) has(a *workload) bool {
	return slices.ContainsFunc(l.pods, func(p *pod) bool { return p.workload == a })
}

// score ranks as the default scheduler does: a node without a PreferNoSchedule taint first, then the least allocated.
func (l layout) score(a *workload, m *machine) float64 {
	free := l.free(m).minus(a.resources)
	score := float64(free.milliCPU)/float64(m.milliCPU) + float64(free.mebibytes)/float64(m.mebibytes)
	if !m.avoided || a.toleratesAll {
		score += 2
	}
	return score
}

// choose returns nil if the pod must wait. It knows nothing of what a drain has planned.
func (w *world) choose(p *pod) *machine {
	l, a := p.workload.pool.layout(), p.workload
	machines := l.feasible(a)
	if w.scoring && len(machines) > 0 {
		best := slices.MaxFunc(machines, func(x, y *machine) int { return cmp.Compare(l.score(a, x), l.score(a, y)) })
		machines = those(machines, func(m *machine) bool { return l.score(a, m) == l.score(a, best) })
	}
	return pick(w.dice, machines...)
}

// schedule tries each pending pod once, in any order.
func (w *world) schedule(p *pool) {
	for _, a := range p.gangs() {
		w.scheduleGang(a)
	}
	pending := those(p.pending(), func(pod *pod) bool { return pod.workload.podGroup == nil })
	w.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	for _, pod := range pending {
		if m := w.choose(pod); m != nil {
			w.bind(pod, m)
		} else if !pod.unschedulable {
			w.markUnschedulable(pod)
		}
	}
}
