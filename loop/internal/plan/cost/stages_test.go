package cost

import (
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/simulator"
)

func TestStagesSendEachSetToTheNodeThatSuitsIt(t *testing.T) {
	compute, memory := simulator.Resources{MilliCPU: 8, Memory: 8}, simulator.Resources{MilliCPU: 4, Memory: 32}
	kept := simulator.Resources{MilliCPU: 1, Memory: 1}
	fits := []int{0, 1, 2}
	problem := Problem{
		Types: []NodeType{{Free: compute, Price: 1, Limit: Unlimited}, {Free: memory, Price: 1, Limit: Unlimited}, {Free: kept, Limit: 1}},
		Classes: []PodClass{
			{Requests: simulator.Resources{MilliCPU: 2, Memory: 2}, Count: 4, Fits: fits},
			{Requests: simulator.Resources{MilliCPU: 2, Memory: 16}, Count: 2, Fits: fits},
			{Requests: kept, Count: 1, Fits: fits},
		},
	}
	sets, sizes := [][]int{{0, 0}, {1}, {0, 0}, {1}, {2}}, []simulator.Resources{compute, memory, compute}
	stages := problem.Stages(sets, sizes)
	want := map[int][]int{-1: {4}, 0: {0, 2}, 1: {1, 3}}
	if len(stages) != len(want) || stages[0].Type != -1 {
		t.Fatalf("got %+v", stages)
	}
	for _, stage := range stages {
		if got := slices.Sorted(slices.Values(stage.Sets)); !slices.Equal(got, want[stage.Type]) {
			t.Errorf("type %d gets the sets %v, want %v", stage.Type, got, want[stage.Type])
		}
	}

	problem.Types[1].Limit = 0
	if stages := problem.Stages(sets, sizes); stages != nil {
		t.Errorf("got %+v without the one type that some pods fit", stages)
	}
}
