package cost

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// maxPools bounds the size of the linear programme. Leaving a pool out can only lower the bound.
const maxPools = 256

// Bound is the cheapest mix of fractions of nodes that has what the pods request. No packing costs less.
// Pods that fit no type are left out of it, and so is demand beyond the limits.
type Bound struct {
	Price float64
	// Nodes lines up with the Problem's Types.
	Nodes []float64
	// Values has what one pod of each of the Problem's Classes adds to the Price. A node wastes its price less its pods' values.
	// The values of all pods sum to the Price, or to more if a cheap type is at its limit.
	Values []float64

	model *model
	// duals lines up with the model's pools. It has the price of one unit of each resource there, or nil if all are zero.
	duals []vector
	// apartDuals is what each pod of a one-per-node class is worth, if that class alone decides how many nodes there are.
	apartDuals map[*podClass]float64
}

// LowerBound solves the linear relaxation of the problem.
func (p Problem) LowerBound() Bound {
	m := newModel(p)
	b := m.lowerBound()
	b.Values = make([]float64, len(p.Classes))
	prices := b.unitPrices()
	for i := range m.classes {
		class := &m.classes[i]
		b.Values[class.position] = prices[class.set.position].dot(class.request) + b.apartDuals[class]
	}
	return b
}

// Worth returns the dual price of some resources, such as one core, to a pod that can have them from the given types only.
func (b Bound) Worth(r simulator.Resources, types []int) (worth float64) {
	amounts := b.model.vectorOf(r)
	for i, duals := range b.duals {
		if duals != nil && b.model.pools[i].hasAll(types) {
			worth += duals.dot(amounts)
		}
	}
	return worth
}

// unitPrices returns, for each eligibility set, what its pods pay for one unit of each resource.
func (b Bound) unitPrices() []vector {
	prices := make([]vector, len(b.model.sets))
	for i := range prices {
		prices[i] = make(vector, len(b.model.resources))
	}
	for i, duals := range b.duals {
		for _, set := range b.model.pools[i].sets {
			prices[set.position].add(duals, 1)
		}
	}
	return prices
}

// pool is some types, and the eligibility sets whose pods can run nowhere else.
type pool struct {
	has  []bool
	sets []*eligibilitySet
}

func (p pool) hasAll(types []int) bool {
	return !slices.ContainsFunc(types, func(t int) bool { return !p.has[t] })
}

// newPools returns a pool for each union of overlapping sets, and for each set.
func newPools(sets []*eligibilitySet) (pools []pool) {
	for _, set := range sets {
		union := pool{has: slices.Clone(set.has)}
		pools = slices.DeleteFunc(pools, func(other pool) bool {
			overlaps := slices.ContainsFunc(set.types, func(t int) bool { return other.has[t] })
			for t, has := range other.has {
				union.has[t] = union.has[t] || has && overlaps
			}
			return overlaps
		})
		pools = append(pools, union)
	}
	unions := pools
	for _, set := range sets {
		if len(pools) < maxPools && !slices.ContainsFunc(unions, func(p pool) bool { return slices.Equal(p.has, set.has) }) {
			pools = append(pools, pool{has: set.has})
		}
	}
	for i := range pools {
		for _, set := range sets {
			if pools[i].hasAll(set.types) {
				pools[i].sets = append(pools[i].sets, set)
			}
		}
	}
	return pools
}

// requirement is a row of the linear programme: a pool must have an amount of a resource, or a node for each pod of a class.
type requirement struct {
	pool, resource int
	apart          *podClass
	amount         float64
}

// lowerBound bounds the price of what is left. Its rows are Hall's condition for each pool and resource: the pool's nodes
// must have what the pods that are confined to it request. Any packing meets them, so the result is a lower bound.
func (m *model) lowerBound() Bound {
	program := coveringProgram{prices: make(vector, len(m.Types)), limits: make(vector, len(m.Types))}
	for t := range m.Types {
		program.prices[t] = m.Types[t].Price
		program.limits[t] = float64(m.room[t])
	}
	var required []requirement
	for _, r := range m.requirements() {
		row := make(vector, len(m.Types))
		for t, has := range m.pools[r.pool].has {
			switch {
			case !has || m.room[t] == 0:
			case r.apart == nil:
				row[t] = m.free[t][r.resource]
			case r.apart.set.has[t]:
				row[t] = 1
			}
		}
		r.amount = min(r.amount, row.dot(program.limits))
		if r.amount == 0 {
			continue
		}
		for t := range row {
			row[t] /= r.amount
		}
		required = append(required, r)
		program.rows = append(program.rows, row)
	}

	nodes, duals := program.solve()
	b := Bound{Price: nodes.dot(program.prices), Nodes: nodes, model: m, duals: make([]vector, len(m.pools))}
	for i, r := range required {
		switch {
		case duals[i] == 0:
		case r.apart != nil:
			if b.apartDuals == nil {
				b.apartDuals = map[*podClass]float64{}
			}
			b.apartDuals[r.apart] += duals[i] / r.amount
		default:
			if b.duals[r.pool] == nil {
				b.duals[r.pool] = make(vector, len(m.resources))
			}
			b.duals[r.pool][r.resource] = duals[i] / r.amount
		}
	}
	return b
}

func (m *model) requirements() []requirement {
	required := make([]requirement, 0, len(m.pools)*len(m.resources))
	demand := make(vector, len(m.resources))
	for i, pool := range m.pools {
		clear(demand)
		var longest *podClass
		for _, set := range pool.sets {
			demand.add(set.demand, 1)
			for _, class := range set.apart {
				if longest == nil || class.left > longest.left {
					longest = class
				}
			}
		}
		for resource, amount := range demand {
			if amount > 0 {
				required = append(required, requirement{pool: i, resource: resource, amount: amount})
			}
		}
		if longest != nil {
			required = append(required, requirement{pool: i, apart: longest, amount: float64(longest.left)})
		}
	}
	return required
}
