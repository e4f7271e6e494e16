package cost

import "math"

const tolerance = 1e-9

// coveringProgram is a linear programme: minimise prices·x, where row·x ≥ 1 for each row, and 0 ≤ x ≤ limits.
// No coefficient or price is negative, and x = limits satisfies every row.
type coveringProgram struct {
	rows           []vector
	prices, limits vector
}

// tableau says that basic variable i is values[i] + rows[i]·(the non-basic variables), which are all zero.
type tableau struct {
	rows            []vector
	values, costs   vector
	basic, nonBasic []variable
}

// variable is a column of the programme or, numbered after those, the surplus of a row.
type variable struct {
	id    int
	limit float64
	// flipped means that the tableau has limit − x in place of x.
	flipped bool
}

// solve returns the cheapest x, and each row's dual price. It overwrites the rows.
//
// This is the dual simplex method with bounded variables. It starts from x = 0, and each pivot mends the row that is
// most violated while no reduced cost turns negative. So the price only rises, and is a lower bound even if the limit on
// pivots, which guards against cycling, ends the search. A pivot costs rows × columns, and about one is needed for each row.
func (p coveringProgram) solve() (x, duals vector) {
	columns := len(p.prices)
	t := tableau{rows: p.rows, values: make(vector, len(p.rows)), costs: append(vector(nil), p.prices...)}
	t.nonBasic, t.basic = make([]variable, columns), make([]variable, len(p.rows))
	for j, limit := range p.limits {
		t.nonBasic[j] = variable{id: j, limit: limit}
	}
	for i := range p.rows {
		t.basic[i] = variable{id: columns + i, limit: math.Inf(1)}
		t.values[i] = -1
	}
	for range 20 * (columns + len(p.rows)) {
		row := t.leaving()
		if row < 0 {
			break
		}
		column := t.entering(row)
		if column < 0 {
			break
		}
		t.pivot(row, column)
	}

	x, duals = make(vector, columns), make(vector, len(p.rows))
	for i, v := range t.basic {
		if v.id < columns {
			x[v.id] = v.original(t.values[i])
		}
	}
	for j, v := range t.nonBasic {
		if v.id < columns {
			x[v.id] = v.original(0)
		} else {
			duals[v.id-columns] = max(t.costs[j], 0)
		}
	}
	return x, duals
}

func (v variable) original(value float64) float64 {
	if v.flipped {
		return v.limit - value
	}
	return value
}

// leaving returns the row that is furthest outside its bounds, or -1. One that is over its limit is flipped to be below zero.
func (t *tableau) leaving() int {
	row, worst := -1, tolerance
	for i, value := range t.values {
		if violation := max(-value, value-t.basic[i].limit); violation > worst {
			row, worst = i, violation
		}
	}
	if row >= 0 && t.values[row] > 0 {
		t.basic[row].flipped = !t.basic[row].flipped
		t.values[row] = t.basic[row].limit - t.values[row]
		for j := range t.rows[row] {
			t.rows[row][j] *= -1
		}
	}
	return row
}

// entering returns the column that raises the row at the lowest price, or -1.
func (t *tableau) entering(row int) int {
	column, lowest := -1, math.Inf(1)
	for j, coefficient := range t.rows[row] {
		if coefficient > tolerance && t.costs[j]/coefficient < lowest {
			column, lowest = j, t.costs[j]/coefficient
		}
	}
	return column
}

func (t *tableau) pivot(row, column int) {
	solved := t.rows[row]
	pivot := solved[column]
	solved[column] = -1
	for j := range solved {
		solved[j] /= -pivot
	}
	t.values[row] /= -pivot
	substitute := func(v vector) (factor float64) {
		factor, v[column] = v[column], 0
		if factor != 0 {
			v.add(solved, factor)
		}
		return factor
	}
	for i := range t.rows {
		if i != row {
			t.values[i] += float64(substitute(t.rows[i]) * t.values[row])
		}
	}
	substitute(t.costs)
	t.basic[row], t.nonBasic[column] = t.nonBasic[column], t.basic[row]
}
