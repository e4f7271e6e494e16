package cost

import (
	"cmp"
	"math"
	"slices"
)

const (
	// sampleSize is how many classes a node's pods are chosen from, and minSample how many of them each eligibility set may supply.
	sampleSize, minSample = 48, 4
	// baseShare is the part of a pod's value that it has for its size alone, even if the bound finds those resources free.
	baseShare = 0.01
)

// valuation is the lower bound on the pods that were left at some step, and what follows from it for filling nodes.
type valuation struct {
	Bound
	pods int
	// unit has, for each eligibility set, the price of one unit of each resource.
	unit []vector
	// usage has the share of each resource that the bound's nodes have in use.
	usage vector
	// promising has the types, first the one that would cost least for its value if it were filled perfectly.
	promising []int
}

func (m *model) newValuation() *valuation {
	v := &valuation{Bound: m.lowerBound(), pods: m.left, usage: make(vector, len(m.resources))}
	v.unit = v.unitPrices()
	demand, supply := make(vector, len(m.resources)), make(vector, len(m.resources))
	for _, set := range m.sets {
		demand.add(set.demand, 1)
	}
	for t, nodes := range v.Nodes {
		supply.add(m.free[t], nodes)
	}
	for i := range demand {
		v.usage[i] = min(1, demand[i]/max(supply[i], 1))
		for _, unit := range v.unit {
			unit[i] += baseShare * max(v.Price, tolerance) / max(supply[i], demand[i], 1)
		}
	}

	ratios, usable := make(vector, len(m.Types)), make(vector, len(m.resources))
	for t := range m.Types {
		for i := range usable {
			usable[i] = min(m.free[t][i], demand[i])
		}
		var value, apartValue float64
		for _, set := range m.sets {
			if set.has[t] && set.left > 0 {
				value = max(value, v.unit[set.position].dot(usable))
			}
		}
		for class, dual := range v.apartDuals {
			if class.set.has[t] {
				apartValue = max(apartValue, dual)
			}
		}
		ratios[t] = m.Types[t].Price / max(value+apartValue, math.SmallestNonzeroFloat64)
		v.promising = append(v.promising, t)
	}
	slices.SortStableFunc(v.promising, func(a, b int) int { return cmp.Compare(ratios[a], ratios[b]) })
	return v
}

func (v *valuation) value(class *podClass) float64 {
	return v.unit[class.set.position].dot(class.request) + v.apartDuals[class]
}

// appendSample appends the first n classes that have pods left.
func (set *eligibilitySet) appendSample(sample []*podClass, n int) []*podClass {
	for set.start < len(set.classes) && set.classes[set.start].left == 0 {
		set.start++
	}
	for _, class := range set.classes[set.start:] {
		if n == 0 {
			break
		}
		if class.left > 0 {
			sample = append(sample, class)
			n--
		}
	}
	return sample
}

type classCount struct {
	class *podClass
	count int
}

type filledNode struct {
	nodeType int
	pods     []classCount
	value    float64
}

// filler chooses the pods for one node. It keeps its buffers from node to node.
type filler struct {
	sample     []*podClass
	candidates []candidate
	// open has the candidates that may still fit.
	open []*candidate
	// free is what the node has left. With scale, amounts become shares of the empty node.
	free, scale, lacking vector
}

type candidate struct {
	*podClass
	taken, most int
	value       float64
	// weight turns the dot product of the request with what the node lacks into a score.
	weight float64
}

// fill packs a node of a type, starting with one pod of the first class.
//
// One-per-node classes come next, since each needs its many nodes. Then it is the dot-product heuristic for vector packing: each next
// pod is the one whose requests point most nearly at what the node lacks. Last, pods are exchanged for more valuable ones that fit.
func (f *filler) fill(m *model, nodeType int, first *podClass, prices *valuation) filledNode {
	f.reset(m, nodeType, first, prices)
	f.add(&f.candidates[0], 1)
	for i := range f.candidates {
		if c := &f.candidates[i]; prices.apartDuals[c.podClass] > 0 && f.fits(c) {
			f.add(c, 1)
		}
	}
	f.addBestMatches(prices.usage)
	for f.exchange() {
		f.addBestMatches(prices.usage)
	}
	node := filledNode{nodeType: nodeType, value: math.SmallestNonzeroFloat64, pods: make([]classCount, 0, min(len(f.candidates), 8))}
	for _, c := range f.candidates {
		if c.taken > 0 {
			node.pods = append(node.pods, classCount{c.podClass, c.taken})
			node.value += float64(c.value * float64(c.taken))
		}
	}
	return node
}

func (f *filler) reset(m *model, nodeType int, first *podClass, prices *valuation) {
	f.free = append(f.free[:0], m.free[nodeType]...)
	f.lacking = append(f.lacking[:0], f.free...)
	f.scale = f.scale[:0]
	for _, amount := range f.free {
		f.scale = append(f.scale, 1/max(amount, 1))
	}
	sets := 0
	for _, set := range m.sets {
		if set.has[nodeType] && set.left > 0 {
			sets++
		}
	}
	f.sample = append(f.sample[:0], first)
	for _, set := range m.sets {
		if set.has[nodeType] && set.left > 0 {
			f.sample = set.appendSample(f.sample, max(sampleSize/sets, minSample))
		}
	}
	f.candidates = f.candidates[:0]
	for i, class := range f.sample {
		if i > 0 && class == first {
			continue
		}
		c := candidate{podClass: class, most: class.left, value: prices.value(class)}
		if class.onePerNode {
			c.most = 1
		}
		var squares float64
		for i, amount := range class.request {
			share := amount * f.scale[i]
			squares += float64(share * share)
		}
		// A pod that can run somewhere cheaper is worth less than the room that it would take from pods like the first.
		worth := min(1, c.value/max(prices.unit[first.set.position].dot(class.request), math.SmallestNonzeroFloat64))
		length := math.Sqrt(max(squares, tolerance))
		c.weight = worth * sizeBonus(length) / length
		f.candidates = append(f.candidates, c)
	}
}

// sizeBonus is the 32nd root of a request's length, so that of pods that match about equally the larger goes first, and
// small ones fill the gaps. A greater bonus packed worse, since shape matters more. Square roots are exact on every processor.
func sizeBonus(length float64) float64 {
	for range 5 {
		length = math.Sqrt(length)
	}
	return length
}

func (f *filler) fits(c *candidate) bool { return c.taken < c.most && f.free.covers(c.request) }

func (f *filler) add(c *candidate, n int) {
	c.taken += n
	f.free.add(c.request, float64(-n))
}

// addBestMatches adds pods until none fits. The node does not lack the share of a resource that the bound leaves unused.
func (f *filler) addBestMatches(usage vector) {
	f.open = f.open[:0]
	for i := range f.candidates {
		f.open = append(f.open, &f.candidates[i])
	}
	for {
		for i, amount := range f.free {
			f.lacking[i] = (float64(amount*f.scale[i]) - (1 - usage[i])) * f.scale[i]
		}
		var best *candidate
		bestScore, open := math.Inf(-1), f.open[:0]
		for _, c := range f.open {
			if !f.fits(c) {
				continue
			}
			open = append(open, c)
			if score := f.lacking.dot(c.request) * c.weight; score > bestScore {
				best, bestScore = c, score
			}
		}
		if best == nil {
			return
		}
		f.open = open
		f.add(best, 1)
	}
}

// exchange makes the swap of one pod for another that gains most, if that is over a hundredth. The first pod stays.
func (f *filler) exchange() bool {
	var bestOut, bestIn *candidate
	var bestGain float64
	for i := range f.candidates {
		out := &f.candidates[i]
		if out.taken == 0 || i == 0 && out.taken == 1 {
			continue
		}
		f.add(out, -1)
		for j := range f.candidates {
			in := &f.candidates[j]
			if gain := in.value - out.value; gain > bestGain && gain*100 > out.value && f.fits(in) {
				bestOut, bestIn, bestGain = out, in, gain
			}
		}
		f.add(out, 1)
	}
	if bestIn == nil {
		return false
	}
	f.add(bestOut, -1)
	f.add(bestIn, 1)
	return true
}
