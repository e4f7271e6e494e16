package simulator

// Reopen lets a closed node take pods again.
func (w *World) Reopen(node int) {
	if w.nodes[node].state == siteClosed {
		w.log = append(w.log, change{node: node, op: changedState, was: siteClosed})
		w.setState(node, siteOpen)
	}
}
