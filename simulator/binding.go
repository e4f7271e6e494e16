package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

// delayedClaim is an unbound claim of a WaitForFirstConsumer class: it is bound when its first pod has a node.
type delayedClaim struct {
	*unboundClaim
	name  claimKey
	class *storageClass
	// reserved is the volume that names this claim, if there is one. No other will do then.
	reserved *volume
	// recreated means that each pod gets a claim of its own under this name, so that no node is selected for others.
	recreated bool
}

// binding is what a World has done about a delayed claim: it has taken a volume, or
// selected a node for which to make one. The zero value is neither.
type binding struct {
	volume *volume
	node   string
}

func (c *delayedClaim) size() int64 { return c.Spec.Resources.Requests.Storage().Value() }

func (w *World) resolveDelayedClaim(res *claimResolver, c delayedClaim) {
	reserved := byIndex[*volume](w.snapshot.objects, volumesReservedFor, c.Namespace+"/"+c.Name)
	reserved = slices.DeleteFunc(reserved, func(v *volume) bool { return v.unboundPV.Spec.StorageClassName != c.class.name })
	c.reserved = c.match(reserved, nil)
	res.id = res.id.Text("late").Message(&c.Spec).Bool(c.selected).Text(c.selectedNode).Bool(c.reserved != nil)
	if c.reserved != nil {
		res.id = res.id.Text(c.reserved.id)
	}
	res.delayedClaims = append(res.delayedClaims, c)
	slices.SortStableFunc(res.delayedClaims, func(a, b delayedClaim) int { return cmp.Compare(a.size(), b.size()) })
}

// match returns the smallest suitable volume that is not taken, or nil. It leaves node affinity to the caller.
func (c *delayedClaim) match(volumes []*volume, taken func(*volume) bool) *volume {
	var candidates []*corev1.PersistentVolume
	for _, v := range volumes {
		if taken == nil || !taken(v) {
			candidates = append(candidates, v.unboundPV)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	const delayed = true
	const attributeClasses = true
	best, _ := storagehelpers.FindMatchingVolume(c.PersistentVolumeClaim, candidates, &corev1.Node{}, nil, delayed, attributeClasses)
	if i := slices.IndexFunc(volumes, func(v *volume) bool { return v.unboundPV == best }); i >= 0 {
		return volumes[i]
	}
	return nil
}

// planBindings returns how each delayed claim would be bound on a node.
func (w *World) planBindings(claims *resolvedClaims, node int) ([]binding, Refusal) {
	var plan []binding
	here := w.nodes.At(node).name
	for i := range claims.delayedClaims {
		c := &claims.delayedClaims[i]
		b := w.bindings[c.name]
		if c.selected {
			b.node = c.selectedNode
		}
		switch {
		case b.node != "" || c.selected:
			if b.node != here {
				return nil, RefusedVolumeZone
			}
		case b.volume != nil || c.reserved != nil:
			b.volume = cmp.Or(b.volume, c.reserved)
			if !w.rulesAllow(b.volume.affinity, node) {
				b.volume = nil
			}
		default:
			b.volume = c.match(w.storageClassPoolOf(c.class).volumesAt(w, node), func(v *volume) bool {
				return w.taken[v] || slices.Contains(plan, binding{volume: v})
			})
		}
		if b.volume == nil {
			b.node = here
			if !w.storageClassPoolOf(c.class).canProvision(w, c, node) {
				return nil, RefusedStorage
			}
		}
		plan = append(plan, b)
	}
	return plan, ""
}

func (w *World) bindVolumes(claims *resolvedClaims, node int) {
	plan, _ := w.planBindings(claims, node)
	for i, b := range plan {
		if claims.delayedClaims[i].recreated && b.volume == nil {
			continue
		}
		if name := claims.delayedClaims[i].name; w.bindings[name] == (binding{}) {
			setUndoable(w, w.bindings, name, b)
			if b.volume != nil {
				setUndoable(w, w.taken, b.volume, true)
			}
		}
	}
}

// unbindVolumes can undo a binding because it was only ever part of a plan.
func (w *World) unbindVolumes(claims *resolvedClaims) {
	for i := range claims.delayedClaims {
		name := claims.delayedClaims[i].name
		if b := w.bindings[name]; b != (binding{}) && w.podsUsing(name) == 0 {
			setUndoable(w, w.bindings, name, binding{})
			setUndoable(w, w.taken, b.volume, false)
		}
	}
}
