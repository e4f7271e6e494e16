package disrupt

import (
	"testing"

	"github.com/shardscaler/shardscaler/simulator"
)

// shortOfMemory has a node whose pods leave half its cores idle, and new pods that would leave half of a memory node's cores idle.
func shortOfMemory(t *testing.T) *fleet {
	f := newFleet(t)
	f.offer("compute", "8", "8Gi", 0.4)
	f.offer("memory", "8", "64Gi", 0.5)
	f.offer("memory-small", "4", "48Gi", 0.4)
	node := f.add("compute", 0)
	for range 4 {
		f.pod(node, 0, ofWorkload("api", "1", "2Gi"))
		f.editPod(f.pod("", 0, ofWorkload("cache", "1", "12Gi")), func(pod *simulator.Pod) { pod.Created = f.now })
	}
	return f
}

func TestAPurchaseMakesRoomForThePodsOfAWastefulNode(t *testing.T) {
	f := shortOfMemory(t)
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"memory": 1})
	expect(t, "bought and evicted", [2]int{f.bought, f.evicted}, [2]int{1, 4})
}

func TestAPurchaseMakesNoRoomForANodeThatMustStay(t *testing.T) {
	for name, keep := range map[string]func(*fleet){
		"at its minimum":     func(f *fleet) { f.group("compute").Min = 1 },
		"for a pod":          func(f *fleet) { f.pod("compute-0", 0, safeToEvict("false")) },
		"for a PDB":          func(f *fleet) { f.pod("compute-0", 0); f.setPDB(0) },
		"without scale-down": func(f *fleet) { f.options.Enabled = false },
	} {
		t.Run(name, func(t *testing.T) {
			f := shortOfMemory(t)
			keep(f)
			f.rest()
			expect(t, "sizes", f.sizes(), sizes{"compute": 1, "memory-small": 1})
		})
	}
}
