package disrupt

import (
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	webReplicaSet    types.UID = "web"
	progressDeadline           = 5 * time.Minute
)

var webDeployment = types.NamespacedName{Namespace: "default", Name: "web"}

func deployed(p *corev1.Pod) {
	p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "abc"
	p.OwnerReferences[0].Name, p.OwnerReferences[0].UID = "web-abc", webReplicaSet
}

// surging has the option on, and the Deployment's pods on x-0. They would fit room-0, in the same zone.
func surging(t *testing.T, replicas int, edits ...podEdit) (*cluster, []*simulator.Pod) {
	c := newCluster(t)
	c.flags.Surge.Value = true
	pods := c.pods(replicas, c.addIn("x", "a"), 1, append(edits, deployed)...)
	c.fill("room", "a", 4)
	c.workloads.Replicas[webReplicaSet] = int32(replicas)
	c.workloads.Deployments = map[types.NamespacedName]view.Deployment{
		webDeployment: {AllowsExtraPod: true, ProgressDeadline: progressDeadline},
	}
	return c, pods
}

// requireEveryPod makes a PDB that allows no eviction.
func (c *cluster) requireEveryPod() *view.PDB {
	c.setPDB(0)
	pdb := c.workloads.PDBs["default"][0]
	pdb.Required, pdb.Met = int(c.workloads.Replicas[webReplicaSet]), true
	return pdb
}

func (c *cluster) nextStep(drain ledger.Drain) Step {
	return NextStep(c.view("me"), drain, StepOptions{Rules: c.options.Rules, RetryFor: 2 * time.Minute})
}

// detach does what the drain controller does for the next step, which must surge just this pod.
func (c *cluster) detach(drain ledger.Drain, pod *simulator.Pod) ledger.Drain {
	c.Helper()
	surges := c.nextStep(drain).Surge
	if len(surges) != 1 || surges[0].Pod != pod.UID {
		c.Fatalf("the surges are %v, want one of %s", surges, pod.Name)
	}
	c.shared.Drains.SetSurges(drain, surges)
	c.markSurged(pod)
	return *c.shared.Drains.Find(drain)
}

func (c *cluster) markSurged(pod *simulator.Pod) {
	c.editPod(pod, func(p *simulator.Pod) {
		p.Traits = new(*p.Traits)
		p.Traits.Surged = true
		p.Labels = interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web", simulator.SurgedLabel: "abc"}},
		}).Labels
	})
}

// extraPod is what the ReplicaSet makes.
func (c *cluster) extraPod(like *simulator.Pod) *simulator.Pod {
	extra := replacementPodOf(like)
	extra.Name, extra.Created = c.name("extra"), c.now
	extra.UID = types.UID(extra.Name)
	c.objects.SetPod(extra)
	return extra
}

func starting(p *simulator.Pod) { p.Node, p.Health = "room-0", simulator.Unready }

func (c *cluster) blockerOf(node string) reason.Reason {
	if blocker := c.pass().Kept[node].Blocker; blocker != nil {
		return blocker.Reason
	}
	return reason.None
}

func TestWhichPodsAreSurged(t *testing.T) {
	usingClaim := func(p *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	}
	claim := func(mode corev1.PersistentVolumeAccessMode) func(*cluster) {
		return func(c *cluster) {
			c.objects.SetObject(interner.Object(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}}))
			c.objects.SetObject(interner.Object(&corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
				Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: "disk", AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
			}))
		}
	}
	for name, test := range map[string]struct {
		pod   podEdit
		setup func(*cluster)
		// blocks is the reason under a PDB that requires every pod. With None, the pod is surged.
		blocks reason.Reason
	}{
		"plain":                    {},
		"anti-affinity by host":    {pod: apart(host)},
		"a ReadWriteMany volume":   {pod: usingClaim, setup: claim(corev1.ReadWriteMany)},
		"room in another zone":     {pod: apart(zoneLabel), setup: func(c *cluster) { c.fill("far", "b", 4) }},
		"anti-affinity by zone":    {pod: apart(zoneLabel), blocks: reason.SurgeNoRoom},
		"a ReadWriteOnce volume":   {pod: usingClaim, setup: claim(corev1.ReadWriteOnce), blocks: reason.SurgeExclusiveClaim},
		"tolerates every taint":    {pod: tolerant, blocks: reason.SurgeToleratesDrain},
		"the option is off":        {setup: func(c *cluster) { c.flags.Surge.Value = false }, blocks: reason.PDBExhausted},
		"a ReplicaSet on its own":  {setup: func(c *cluster) { clear(c.workloads.Deployments) }, blocks: reason.PDBExhausted},
		"Recreate, or no maxSurge": {setup: func(c *cluster) { c.workloads.Deployments[webDeployment] = view.Deployment{} }, blocks: reason.SurgeNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			build := func() *cluster {
				var edits []podEdit
				if test.pod != nil {
					edits = append(edits, test.pod)
				}
				c, _ := surging(t, 1, edits...)
				if test.setup != nil {
					test.setup(c)
				}
				return c
			}
			guarded := build()
			guarded.requireEveryPod()
			expect(t, "under the PDB", guarded.blockerOf("x-0"), test.blocks)
			expect(t, "admitted under the PDB", len(guarded.passAfterTimers().Admit) == 1, test.blocks == reason.None)

			free := build()
			step := free.nextStep(free.evicting())
			expect(t, "it leaves without the PDB", len(step.Evict), 1)
			expect(t, "it is surged without the PDB", len(step.Surge) == 1, test.blocks == reason.None)
		})
	}
}

func TestOnlyAPDBThatRequiresEveryReplicaCausesASurge(t *testing.T) {
	for name, test := range map[string]struct {
		edit   func(*view.PDB)
		blocks reason.Reason
	}{
		"minAvailable is the replicas":      {func(*view.PDB) {}, reason.None},
		"maxUnavailable is 0":               {func(pdb *view.PDB) { pdb.Scale = 2 }, reason.None},
		"one more pod would not be enough":  {func(pdb *view.PDB) { pdb.Required, pdb.Met = 3, false }, reason.PDBExhausted},
		"another workload has used it up":   {func(pdb *view.PDB) { pdb.Required, pdb.Scale = 4, 5 }, reason.PDBExhausted},
		"it recovers when a pod gets Ready": {func(pdb *view.PDB) { pdb.Required = 1 }, reason.PDBExhausted},
	} {
		c, _ := surging(t, 2)
		test.edit(c.requireEveryPod())
		expect(t, name, c.blockerOf("x-0"), test.blocks)
	}
	c, _ := surging(t, 2)
	expect(t, "surges of two replicas without a PDB", len(c.nextStep(c.evicting()).Surge), 0)
}

func TestAnOnlyPodStaysUntilDeploymentsAreRead(t *testing.T) {
	c, _ := surging(t, 1)
	read := c.workloads.Deployments
	c.workloads.Deployments = nil
	expect(t, "before a drain", c.blockerOf("x-0"), reason.DeploymentUnread)

	c.workloads.Deployments = read
	drain := c.evicting()
	c.workloads.Deployments = nil
	c.expectStep("after a handover", drain, blockedBy(reason.DeploymentUnread, 2*time.Minute))
}

func TestASurgedPodGoesWhenTheExtraPodIsReadyAndTheOthersAfterIt(t *testing.T) {
	c, pods := surging(t, 1)
	other := c.pod("x-0", 1, app("other"))
	expect(t, "explained surges", len(Explain(c.view("me"), nil, c.options, "x-0").Verdicts["x-0"].Surges), 1)
	drain := c.detach(c.evicting(), pods[0])
	c.expectStep("before the ReplicaSet has acted", drain, blockedBy(reason.ExtraPodMissing, extraPodTimeout))
	extra := c.extraPod(pods[0])
	c.expectStep("untried", drain, blockedBy(reason.ReplacementUntried, untriedTimeout))
	c.editPod(extra, starting)
	c.expectStep("starting", drain, "wait")
	expect(t, "cancelled meanwhile", nodesOf(c.pass().Cancel), "")
	c.editPod(extra, moveTo("room-0"))
	c.expectStep("Ready", drain, "evict "+pods[0].Name)
	c.delete(pods[0])
	c.expectStep("afterwards", drain, "evict "+other.Name)
}

func TestTheOtherPodsOfAnInterruptedNodeDoNotWaitForASurge(t *testing.T) {
	c, pods := surging(t, 1)
	other := c.pod("x-0", 1, app("other"))
	drain := c.detach(c.evicting(), pods[0])
	c.shared.Drains.Entries[0].Reason = ledger.Interrupted
	c.editPod(c.extraPod(pods[0]), starting)
	c.expectStep("while the extra pod starts", drain, "evict "+other.Name)
}

func TestAReplicaSetHasOneSurgeAtATime(t *testing.T) {
	c, pods := surging(t, 3)
	c.requireEveryPod()
	c.editPod(pods[2], moveTo(c.addIn("y", "a")))
	drain := c.evicting()
	expect(t, "drains that share the PDB", len(c.shared.Drains.Entries), 1)
	expect(t, "surges in one step", len(c.nextStep(drain).Surge), 1)

	elsewhere := pods[0]
	if drain.Node == "x-0" {
		elsewhere = replacementPodOf(pods[2])
		elsewhere.Node = "y-0"
	}
	c.markSurged(elsewhere)
	c.expectStep("beside another node's surge", drain, blockedBy(reason.SurgeElsewhere, c.flags.MaxNodeProvisionTime.Value))
	expect(t, "that node, which has no drain", c.blockerOf(elsewhere.Node), reason.SurgeLeftOver)
}

func TestAPersonsChangeDuringASurgeWins(t *testing.T) {
	c, pods := surging(t, 1)
	drain := c.detach(c.evicting(), pods[0])
	c.editPod(c.extraPod(pods[0]), moveTo("room-0"))
	c.workloads.Replicas[webReplicaSet] = 5
	c.expectStep("scaled out", drain, "evict "+pods[0].Name)
	c.workloads.Replicas[webReplicaSet] = 0
	expect(t, "scaled to zero, or rolled out", c.nextStep(drain).Reattach, &drain.Surges[0])
}

func TestAFailedSurgeIsBackedOff(t *testing.T) {
	for _, mode := range []shard.Mode{shard.Both, shard.Evacuate} {
		c, pods := surging(t, 1)
		drain := c.detach(c.evicting(), pods[0])
		c.group("x").Mode = mode
		extra := c.extraPod(pods[0])
		c.editPod(extra, starting)
		c.wait(progressDeadline)
		c.expectStep("at the deadline", drain, "wait")
		c.wait(time.Second)
		c.expectStep("after it", drain, blockedBy(reason.ExtraPodUnready, 0))

		failure := c.nextStep(drain).Obstacle
		c.shared.Drains.Fail(drain, ledger.Watermarks{})
		ReviewDrain(c.shared.Drains, drain, c.view("me"), failure)
		c.delete(extra)
		c.objects.SetPod(pods[0])
		expect(t, "after the undo", c.blockerOf("x-0"), reason.SurgeFailed)
		c.flags.Surge.Value = false
		expect(t, "without the option", c.blockerOf("x-0"), reason.None)
	}
}

func TestOnlyTheSurgeThatFailedIsBackedOff(t *testing.T) {
	c, pods := surging(t, 1)
	drain := ledger.Drain{Node: "x-0", Phase: ledger.Evicting, Surges: []ledger.Surge{{Owner: webReplicaSet}, {Owner: "other"}}}
	ReviewDrain(c.shared.Drains, drain, c.view("me"), nil)
	expect(t, "ReplicaSets after a cancellation", len(c.shared.Drains.OwnerBackoff), 0)
	expect(t, "the node after a cancellation", c.shared.Drains.NodeBackoff["x-0"].Active(c.now), true)
	ReviewDrain(c.shared.Drains, drain, c.view("me"), &drainrule.Blocker{Pod: pods[0], Reason: reason.ExtraPodUnready})
	expect(t, "after a failure that names a pod", len(c.shared.Drains.OwnerBackoff), 1)
	ReviewDrain(c.shared.Drains, drain, c.view("me"), errors.New("the eviction was refused"))
	expect(t, "after another", len(c.shared.Drains.OwnerBackoff), 2)
}

func TestASurgedPodIsBoughtForOnce(t *testing.T) {
	for why, cause := range map[ledger.Reason]func(*cluster){
		ledger.Evacuated:   func(c *cluster) { c.group("x").Mode = shard.Evacuate },
		ledger.Interrupted: func(c *cluster) { c.interrupt("x-0") },
	} {
		c, pods := surging(t, 1)
		c.requireEveryPod()
		cause(c)
		drain := c.evicting()
		expect(t, "the reason", drain.Reason, why)
		expect(t, string(why)+": demand before the surge", len(movingPods(c.view("me"), c.options)), 1)
		c.detach(drain, pods[0])
		expect(t, string(why)+": demand beside the extra pod", len(movingPods(c.view("me"), c.options)), 0)
	}
}

func TestADrainWhoseNodeIsLostDuringASurgeEnds(t *testing.T) {
	c, pods := surging(t, 1)
	c.interrupt("x-0")
	drain := c.detach(c.evicting(), pods[0])
	c.removeNode("x", "x-0")
	ReviewDrain(c.shared.Drains, drain, c.view("me"), errors.New("the node is gone"))
	expect(t, "back-offs", len(c.shared.Drains.NodeBackoff)+len(c.shared.Drains.OwnerBackoff), 0)
}
