package ledger

import "slices"

// maxCountedGroups bounds ComponentCounters.Groups to about 100 KiB.
const maxCountedGroups = 1000

// ComponentCounters divides Drains.Admitted among components, so that a plan outlasts what is admitted in others.
//
// Replicas whose views differ may find different components, so a component has no name. Each of its groups has a
// counter, as in the Orders, and an admission moves them all. The part of Admitted that is not Divided concerns every group.
type ComponentCounters struct {
	// Divided is how much of Admitted the groups' counters account for.
	Divided int64 `json:"divided,omitempty"`
	// Groups has the value of Admitted after the last admission in each group's component.
	Groups map[string]int64 `json:"groups,omitempty"`
}

func (d *Drains) undivided() int64 { return d.Admitted - d.Components.Divided }

// AdmittedSince says whether anything has been admitted in a component since the drains were seen.
// A component without groups is the whole cluster.
func (d *Drains) AdmittedSince(seen *Drains, component []string) bool {
	if len(component) == 0 {
		return d.Admitted != seen.Admitted
	}
	moved := func(group string) bool { return d.Components.Groups[group] != seen.Components.Groups[group] }
	return d.undivided() != seen.undivided() || slices.ContainsFunc(component, moved)
}

// CountInComponent notes that what has been admitted since Admitted was before concerns only one component.
func (d *Drains) CountInComponent(before int64, component []string) {
	if d.Admitted == before {
		return
	}
	for _, group := range component {
		setEntry(&d.Components.Groups, group, &d.Admitted)
	}
	if len(component) == 0 || len(d.Components.Groups) > maxCountedGroups {
		d.Components.Groups = nil // No earlier plan holds any more, so none needs them.
		return
	}
	d.Components.Divided += d.Admitted - before
}
