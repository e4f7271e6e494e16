// Package cost finds the cheapest nodes for some pods. It is pure, and works on resources alone:
// whoever acts on its answer must still simulate it, since it knows nothing of topology or volumes.
//
// LowerBound says what fractions of nodes would cost, and so what each pod is worth (bound.go, simplex.go).
// Cheapest finds whole nodes that really hold the pods (search.go, fill.go).
// Staging finds an order in which to replace nodes that the scheduler will not spoil (stages.go, stagingmodel.go, payoff.go).
package cost

import (
	"math"

	"github.com/shardscaler/shardscaler/simulator"
)

// Unlimited is the Limit of a type that never runs out.
const Unlimited = math.MaxInt32

// NodeType is a kind of node that can be bought.
type NodeType struct {
	// Free is what a new node has left once its DaemonSet pods run.
	Free simulator.Resources
	// Price may be zero, for room that is paid for already. All of a Problem's prices must be in one unit.
	Price float64
	// Limit is how many may be bought.
	Limit int
}

// PodClass is a number of interchangeable pods.
type PodClass struct {
	Requests simulator.Resources
	Count    int
	// Fits has the positions of the types that the pods may run on, in ascending order. Those that are too small are ignored.
	Fits []int
	// OnePerNode keeps the class's pods apart from each other.
	OnePerNode bool
}

// Problem is some pods, and the nodes on offer for them.
type Problem struct {
	Types   []NodeType
	Classes []PodClass
}

// Mix is a purchase of whole nodes.
type Mix struct {
	Price float64
	// Counts lines up with the Problem's Types.
	Counts []int
	// Nodes has every node, with its pods. Equal nodes may share one slice of them.
	Nodes []Node
	// Unplaced counts the pods that fit no type, or that the limits leave no room for.
	Unplaced int
}

// Node is a node of the type at a position in the Problem's Types.
type Node struct {
	Type int
	Pods []Pods
}

// Pods is a number of pods of the class at a position in the Problem's Classes.
type Pods struct{ Class, Count int }
