package simulator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// generator draws from a vocabulary so small that constraints keep meeting.
type generator struct {
	*rand.Rand
	t     *testing.T
	names int
}

func newGenerator(t *testing.T, seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) node() *corev1.Node {
	g.names++
	node := apiNode(fmt.Sprintf("n%04d", g.names), g.pick("1", "1", "2", "2", "3", ""))
	if g.IntN(5) == 0 {
		node.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

func (g *generator) term(more string) string {
	return fmt.Sprintf("{labelSelector: {%s}, topologyKey: %s, %s}", g.pick("matchLabels: {app: web}", "matchLabels: {app: db}",
		"matchExpressions: [{key: app, operator: In, values: [web, db]}]", "matchExpressions: [{key: app, operator: NotIn, values: [db]}]",
		"matchExpressions: [{key: tenant, operator: Exists}, {key: tenant, operator: NotIn, values: ["+g.pick("a", "b", "a, a, b")+"]}]",
		"matchExpressions: [{key: app, operator: NotIn, values: [job]}, {key: tenant, operator: DoesNotExist}]",
	), g.pick("zone", corev1.LabelHostname), more)
}

func (g *generator) some(one func() string) string {
	if g.IntN(4) == 0 {
		return one() + "," + one()
	}
	return one()
}

func (g *generator) pod() *corev1.Pod {
	spread := func() string {
		return g.term("whenUnsatisfiable: DoNotSchedule, maxSkew: " + g.pick("1", "1", "2") + "," +
			g.pick("", "", "minDomains: 3", "nodeTaintsPolicy: Honor", "nodeAffinityPolicy: Ignore"))
	}
	affinity := func() string {
		return g.term(g.pick("", "", "namespaces: [other],") + g.pick("", "", "", "namespaceSelector: {}", "namespaceSelector: {matchLabels: {team: x}}",
			"namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: ["+g.pick("x", "z")+"]}]}"))
	}
	pod := parse[corev1.Pod](g.t, podOn("", g.pick("web", "db", "job"),
		"containers: [{"+requesting(g.pick("", "cpu: 1", "cpu: 2", "memory: 3Gi", "x/gpu: 1"))+g.pick("", "", "", ", ports: [{hostPort: 80}]")+"}],"+
			g.pick("", "", "", "nodeSelector: {zone: '1'},", "nodeSelector: {"+corev1.LabelHostname+": n0002},")+
			g.pick("", "", "tolerations: [{key: k, operator: Exists}],", "tolerations: [{operator: Exists}],")+
			g.pick("", "topologySpreadConstraints: ["+g.some(spread)+"],")+
			g.pick("", "", "", podTerms("podAffinity", g.some(affinity)), podTerms("podAntiAffinity", g.some(affinity)))))
	g.names++
	pod.Namespace, pod.Name = g.pick("default", "default", "other"), fmt.Sprint("p", g.names)
	if tenant := g.pick("", "a", "b"); tenant != "" {
		pod.Labels["tenant"] = tenant
	}
	if g.IntN(10) == 0 {
		pod.DeletionTimestamp = new(metav1.Unix(1, 0))
	}
	return pod
}

func (g *generator) cluster(nodes int) (*Snapshot, reference) {
	c := NewCluster()
	c.ReplaceNamespaces(namespaceLabels)
	r := make(reference, nodes)
	for i := range r {
		r[i].Node = g.node()
		c.SetNode(NewNode(r[i].Node))
	}
	for range g.IntN(12) {
		pod, n := g.pod(), &r[g.IntN(nodes)]
		pod.Spec.NodeName, n.pods = n.Name, append(n.pods, pod)
		c.SetPod(interner.Pod(pod))
	}
	return c.Snapshot(), r
}

// mutate makes one change to both.
func (g *generator) mutate(w *World, r reference, pod *corev1.Pod) reference {
	i := g.IntN(len(r))
	switch n, random := &r[i], g.IntN(12); {
	case random == 0:
		w.CloseNode(i)
		n.closed = true
	case random == 1:
		w.HideNode(i)
		n.hidden = true
	case random < 4:
		r = append(r, referenceNode{Node: g.node()})
		w.AddNode(&NodeTemplate{Node: NewNode(r[len(r)-1].Node)})
	case random < 7 && len(n.pods) > 0:
		w.Unplace(interner.Pod(n.pods[0]), i)
		n.pods = n.pods[1:]
	default:
		w.Place(interner.Pod(pod), i)
		n.pods = append(n.pods, pod)
	}
	return r
}

// Probes are first asked about in mid-trial, so rollbacks also go back to before a counter was built.
func TestWorldAgreesWithReference(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(100) {
		g := newGenerator(t, seed)
		snapshot, r := g.cluster(3 + g.IntN(5))
		w, probes := NewWorld(snapshot), []*corev1.Pod{g.pod()}
		marks, saved := []Checkpoint{w.Checkpoint()}, []reference{r.clone()}
		for step := range 30 {
			switch i := g.IntN(len(marks)); g.IntN(10) {
			case 0:
				w.Rollback(marks[i])
				r, marks, saved = saved[i].clone(), marks[:i+1], saved[:i+1]
			case 1:
				marks, saved = append(marks, w.Checkpoint()), append(saved, r.clone())
			case 2, 3:
				probes = append(probes, g.pod())
			default:
				r = g.mutate(w, r, probes[g.IntN(len(probes))])
			}
			for _, probe := range probes {
				if g.IntN(3) == 0 {
					continue // Let its indexes fall behind.
				}
				pod, first := interner.Pod(probe), -1
				for i, n := range slices.Backward(r) {
					want := r.fits(probe, n)
					verdicts[want]++
					if want {
						first = i
					}
					if (w.Check(pod, i) == Fits) != want {
						t.Fatalf("seed %d, step %d, node %d: refusal %q, but the reference says %t", seed, step, i, w.FailedFilter(pod, i), want)
					}
				}
				if node, ok := w.FirstFit(pod); ok != (first >= 0) || ok && node != first {
					t.Fatalf("seed %d, step %d: FindRoom = %d, %t, want %d", seed, step, node, ok, first)
				}
			}
		}
	}
	if verdicts[true]*10 < verdicts[false] {
		t.Errorf("too few pods fit for this to prove much: %v", verdicts)
	}
}

func TestBatchesAgreeWithSinglePlacements(t *testing.T) {
	for seed := range uint64(60) {
		g := newGenerator(t, seed)
		snapshot, _ := g.cluster(2 + g.IntN(200))
		batch, single := NewWorld(snapshot), NewWorld(snapshot)
		var pods []*Pod
		for range 6 {
			pods = append(pods, slices.Repeat([]*Pod{interner.Pod(g.pod())}, g.IntN(150))...)
		}
		for range 2 { // The second time, on a World that was rolled back.
			mark := batch.Checkpoint()
			left := batch.Pack(batch.Classify(pods), PackHooks{Placed: func(pod *Pod, node int) {
				if want := firstChecked(single, pod); node != want {
					t.Fatalf("seed %d: packed onto %d, but the first to fit is %d", seed, node, want)
				}
				single.Place(pod, node)
			}})
			for _, class := range left {
				if node := firstChecked(single, class.Pods[0]); node >= 0 {
					t.Fatalf("seed %d: a pod that fits node %d is left over", seed, node)
				}
			}
			batch.Rollback(mark)
			single = NewWorld(snapshot)
		}
	}
}

func firstChecked(w *World, pod *Pod) int {
	for node := range w.NodeCount() {
		if w.Check(pod, node) == Fits {
			return node
		}
	}
	return -1
}

func TestClassesFollowTermsNotLabels(t *testing.T) {
	var pods []*Pod
	for _, app := range []string{"a", "b", "c"} {
		pods = append(pods, interner.Pod(parse[corev1.Pod](t, podOn("", app, ""))))
	}
	if classes := NewWorld(&Snapshot{}).Classify(pods); len(classes) != 1 {
		t.Errorf("%d classes, though no term tells the pods apart", len(classes))
	}
	pods = append(pods, interner.Pod(parse[corev1.Pod](t, podOn("", "d", podTerms("podAntiAffinity", term("b", "zone", ""))))))
	if classes := NewWorld(&Snapshot{}).Classify(pods); len(classes) != 3 || !slices.Equal(classes[1].Pods, pods[1:2]) {
		t.Errorf("got %v, want b in a class of its own", classes)
	}
}

func TestPlaceAllTakesLargePodsFirst(t *testing.T) {
	sized := func(cores string) *Pod {
		return interner.Pod(parse[corev1.Pod](t, podOn("", "web", "containers: [{"+requesting("cpu: "+cores)+"}]")))
	}
	w, template := NewWorld(&Snapshot{}), &NodeTemplate{Node: NewNode(apiNode("a", ""))}
	w.AddNode(template)
	w.AddNode(template)
	if left := w.PlaceAll([]*Pod{sized("1"), sized("1"), sized("1"), sized("3"), sized("3")}); len(left) != 1 || left[0].Shape.Requests.MilliCPU != 1000 {
		t.Errorf("left %v, want one small pod", left)
	}
}
