package simulator

import "slices"

// Nominate reserves a node's room for a pending pod, until that pod is placed. As in the
// scheduler, others must fit there both with and without the nominees of their priority or higher.
func (w *World) Nominate(pod *Pod, node int) {
	w.withdraw(pod)
	assign(w, w.nominations, nameOf(pod), node)
	assign(w, w.nominees, node, append(slices.Clip(w.nominees[node]), pod))
}

// nowhere is the nomination of a pod that has been placed since.
const nowhere = -1

func (w *World) nominated(pod *Pod) (node int, ok bool) {
	if len(w.nominations) == 0 {
		return 0, false
	}
	node, ok = w.nominations[nameOf(pod)]
	return node, ok && node != nowhere
}

func (w *World) withdraw(pod *Pod) {
	if node, ok := w.nominated(pod); ok {
		assign(w, w.nominations, nameOf(pod), nowhere)
		assign(w, w.nominees, node, slices.DeleteFunc(slices.Clone(w.nominees[node]), func(other *Pod) bool { return nameOf(other) == nameOf(pod) }))
	}
}

// besideNominees explains a pod on a node to which its nominees have come. They bind and allocate nothing yet.
func (w *World) besideNominees(k *kind, pod *Pod, node int) Refusal {
	if len(w.nominees) == 0 {
		return ""
	}
	mark, neighbours := w.Mark(), 0
	for _, nominee := range w.nominees[node] {
		if nominee.Shape.Priority >= k.shape.Priority && nameOf(nominee) != nameOf(pod) {
			w.shift(w.kindOf(nominee), nominee, node, 1)
			if nominee.Namespace() == k.shape.Namespace {
				neighbours++
			}
		}
	}
	if w.Mark() == mark {
		return ""
	}
	defer w.Rollback(mark)
	if k.crowdedBy(neighbours) {
		return RefusedSpread
	}
	return w.refusal(k, node)
}

// crowdedBy follows the scheduler, in which an empty spread selector counts the
// nominees of the pod's namespace, although it counts no bound pod.
func (k *kind) crowdedBy(nominees int) bool {
	for i, s := range k.checks.spreads {
		if c := &k.shape.spreads[i]; c.blank && nominees >= c.maxSkew && (s.scope.domains > 1 || c.minDomains > 1) {
			return true
		}
	}
	return false
}
