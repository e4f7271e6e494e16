package simulator

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Resources is an amount of everything that a node offers. Treat it as a value:
// copies share Extended, so that map is never changed in place.
type Resources struct {
	MilliCPU, Memory, Storage int64
	// Pods counts pod slots. Every pod requests one.
	Pods int64
	// Extended holds all other resources, such as GPUs and huge pages, without zeros.
	Extended map[corev1.ResourceName]int64
}

// NewResources converts a resource list.
func NewResources(list corev1.ResourceList) Resources {
	var r Resources
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			r.MilliCPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case corev1.ResourceEphemeralStorage:
			r.Storage = quantity.Value()
		case corev1.ResourcePods:
			r.Pods = quantity.Value()
		default:
			if quantity.IsZero() {
				continue
			}
			if r.Extended == nil {
				r.Extended = map[corev1.ResourceName]int64{}
			}
			r.Extended[name] = quantity.Value()
		}
	}
	return r
}

// Get returns the amount of one resource, CPU in thousandths.
func (r Resources) Get(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.MilliCPU
	case corev1.ResourceMemory:
		return r.Memory
	case corev1.ResourceEphemeralStorage:
		return r.Storage
	case corev1.ResourcePods:
		return r.Pods
	default:
		return r.Extended[name]
	}
}

// Names lists the resources of which there is some, the extended ones last.
func (r Resources) Names() []corev1.ResourceName {
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods}
	all := slices.Concat(standard, slices.Sorted(maps.Keys(r.Extended)))
	return slices.DeleteFunc(all, func(name corev1.ResourceName) bool { return r.Get(name) <= 0 })
}

// Plus returns r with n times other added; n may be negative.
func (r Resources) Plus(other Resources, n int) Resources {
	times := int64(n)
	r.MilliCPU += other.MilliCPU * times
	r.Memory += other.Memory * times
	r.Storage += other.Storage * times
	r.Pods += other.Pods * times
	if len(other.Extended) > 0 {
		sum := make(map[corev1.ResourceName]int64, len(other.Extended))
		maps.Copy(sum, r.Extended)
		for name, amount := range other.Extended {
			sum[name] += amount * times
			if sum[name] == 0 {
				delete(sum, name)
			}
		}
		r.Extended = sum
	}
	return r
}

// Equal says whether every amount is the same.
func (r Resources) Equal(other Resources) bool {
	return r.MilliCPU == other.MilliCPU && r.Memory == other.Memory && r.Storage == other.Storage &&
		r.Pods == other.Pods && maps.Equal(r.Extended, other.Extended)
}

// Covers says whether request fits into r. What is not requested may be overcommitted.
func (r *Resources) Covers(request *Resources) bool {
	if !r.coversStandard(request) {
		return false
	}
	if len(request.Extended) > 0 {
		for name, amount := range request.Extended {
			if amount > r.Extended[name] {
				return false
			}
		}
	}
	return true
}

func (r *Resources) coversStandard(request *Resources) bool {
	return request.MilliCPU <= max(r.MilliCPU, 0) && request.Memory <= max(r.Memory, 0) &&
		request.Pods <= max(r.Pods, 0) && request.Storage <= max(r.Storage, 0)
}

// WeightedSize ranks amounts on one scale, on which a core weighs as much as 4 GiB.
func (r Resources) WeightedSize() int64 {
	const bytesPerMilliCPU = 4 << 30 / 1000
	return r.MilliCPU + r.Memory/bytesPerMilliCPU
}

// LargerFirst sorts pods by the WeightedSize of their requests.
func LargerFirst(a, b *Pod) int {
	return cmp.Compare(b.Shape.Requests.WeightedSize(), a.Shape.Requests.WeightedSize())
}

// TotalSize sums the WeightedSize of some pods' requests.
func TotalSize(pods []*Pod) (size int64) {
	for _, pod := range pods {
		size += pod.Shape.Requests.WeightedSize()
	}
	return size
}
