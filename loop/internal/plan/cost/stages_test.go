package cost

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/simulator"
)

// twoKindsOfPod has four dear nodes, each with one or two pods, and a compute and a memory type that hold them exactly.
// A fifth node is cheap, and has no room. Its pod would need a third new node.
func twoKindsOfPod() Staging {
	compute, memory := simulator.Resources{MilliCPU: 8, Memory: 8}, simulator.Resources{MilliCPU: 4, Memory: 32}
	s := Staging{MaxOld: 5, StageCharge: 0.01, Payoff: Payoff{Excess: 10}, Sizes: []simulator.Resources{compute, memory}}
	s.Types = []NodeType{{Free: compute, Price: 1, Limit: Unlimited}, {Free: memory, Price: 1, Limit: Unlimited}}
	s.Classes = []PodClass{
		{Requests: simulator.Resources{MilliCPU: 2, Memory: 2}, Count: 4, Fits: []int{0, 1}},
		{Requests: simulator.Resources{MilliCPU: 2, Memory: 16}, Count: 2, Fits: []int{0, 1}},
		{Requests: simulator.Resources{MilliCPU: 1, Memory: 1}, Count: 1, Fits: []int{0, 1}},
	}
	for _, pods := range [][]int{{0, 0}, {1}, {0, 0}, {1}, {2}} {
		s.Old = append(s.Old, OldNode{Type: len(s.Types), Pods: pods, Price: 0.9, Required: 0.09, Charge: 0.01})
		s.Types, s.Sizes = append(s.Types, NodeType{Limit: 1}), append(s.Sizes, memory)
	}
	s.Old[4].Price = 0.2
	return s
}

func TestStagingSendsEachNodesPodsToTheTypeThatSuitsThem(t *testing.T) {
	const compute, memory = "{[0] [0 2]}", "{[1] [1 3]}"
	for name, test := range map[string]struct {
		edit func(*Staging)
		want []string
	}{
		"both":                            {func(*Staging) {}, []string{compute, memory}},
		"not without the type":            {func(s *Staging) { s.Types[1].Limit = 0 }, []string{compute}},
		"not below the required saving":   {func(s *Staging) { s.Old[0].Required, s.Old[2].Required = 3, 3 }, []string{memory}},
		"not if the pods cost more":       {func(s *Staging) { s.Old[1].Charge = 0.9 }, []string{compute}},
		"only the cheaper near the bound": {func(s *Staging) { s.Old[1].Charge, s.Payoff.Excess = 0.3, 0.8 }, []string{compute}},
		"both far from the bound":         {func(s *Staging) { s.Old[1].Charge = 0.3 }, []string{compute, memory}},
		"nothing one node at a time":      {func(s *Staging) { s.MaxOld = 1 }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoKindsOfPod()
			test.edit(&s)
			var got []string
			if plans := s.Plans(); len(plans) > 0 {
				for _, stage := range plans[0] {
					got = append(got, fmt.Sprint(stage))
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, test.want) {
				t.Errorf("got the stages %v, want %v", got, test.want)
			}
		})
	}
}

func TestStagingUsesTheRoomOfAnOldNodeThatStays(t *testing.T) {
	s := twoKindsOfPod()
	kept := s.Old[4].Type
	s.Types[kept].Free = simulator.Resources{MilliCPU: 4, Memory: 32}
	s.Classes[1].Fits = append(s.Classes[1].Fits, kept)
	bought, drained := 0, 0
	for _, stage := range s.Plans()[0] {
		bought += len(stage.Types)
		drained += len(stage.Old)
	}
	if bought != 1 || drained != 4 {
		t.Errorf("%d nodes replace %d, want 1 and 4", bought, drained)
	}
}
