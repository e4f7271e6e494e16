package simulator

import "slices"

// PackHooks holds a caller's part in packing. Either function may be nil.
type PackHooks struct {
	// Grow is called for a pod that fits no node. It may add one that the pod fits, and return it.
	Grow func(*Pod) (node int, ok bool)
	// Placed is told of each placement.
	Placed func(pod *Pod, node int)
}

// PlaceAll packs pods onto the open nodes, and returns those that found no room.
func (w *World) PlaceAll(pods []*Pod) (left []*Pod) { return w.PlaceAllWith(pods, PackHooks{}) }

// PlaceAllWith is PlaceAll with the caller's part in packing.
func (w *World) PlaceAllWith(pods []*Pod, hooks PackHooks) (left []*Pod) {
	classes := w.Classify(pods)
	w.Order(classes)
	for _, class := range w.Pack(classes, hooks) {
		left = append(left, class.Pods...)
	}
	return left
}

// Pack places classes in the order given, each pod on the first node that it fits, and returns what is left of them.
// After Order, this is first-fit decreasing bin packing.
func (w *World) Pack(classes []Class, p PackHooks) []Class {
	left := slices.Clone(classes)
	// A later class can satisfy an earlier one's affinity or even out its spread.
	for first, progress := true, true; progress; first = false {
		progress = false
		for i := range left {
			if pods := left[i].Pods; len(pods) > 0 && (first || pods[0].Shape.dependsOnOthers()) {
				left[i].Pods = w.packClass(pods, p)
				progress = progress || len(left[i].Pods) < len(pods)
			}
		}
	}
	return slices.DeleteFunc(left, func(c Class) bool { return len(c.Pods) == 0 })
}

func (s *Shape) dependsOnOthers() bool { return len(s.spreads) > 0 || len(s.affinity) > 0 }

func (w *World) packClass(pods []*Pod, p PackHooks) (left []*Pod) {
	var s search
	s, w.search = w.search, s // Take the buffers out of the World, as the callbacks may search too.
	defer func() { w.search = s }()
	s.reset()
	for i, pod := range pods {
		ps := w.preFilter(pod)
		node, ok := w.firstFit(ps, pod, &s)
		if !ok && p.Grow != nil && w.shapeOf(ps).Unknown == "" {
			node, ok = p.Grow(pod)
		}
		if !ok {
			return pods[i:]
		}
		w.move(ps, pod, node, 1)
		if p.Placed != nil {
			p.Placed(pod, node)
		}
	}
	return nil
}
