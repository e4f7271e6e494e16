//go:build e2e

package simulation

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// isRolled picks the two mixed seeds in seven whose nodes expire, become outdated, or are annotated to be replaced.
func isRolled(seed uint64) bool { return isMixed(seed) && seed%7 < 2 }

const imageLabel = "image"

// groupRolling is zero unless the seed is rolled.
type groupRolling struct {
	expires, replacesOutdated bool
	// image is what the template says, and launched what new nodes really have.
	image, launched string
	// imageChangedAt is when either last changed.
	imageChangedAt time.Time
}

// machineRolling is zero unless the seed is rolled.
type machineRolling struct {
	image     string
	requested bool
	// notDueAt is when it last had no reason to be replaced, and dueAt when it last had one.
	notDueAt, dueAt time.Time
}

// due is the truth. Only the first machines are old enough to expire.
func (m *machine) due() bool {
	g := m.group
	return m.requested || g.expires && m.launchedAt.IsZero() || g.replacesOutdated && m.image != g.image
}

// labelImage does nothing for the empty image of a seed that is not rolled.
func labelImage(node *corev1.Node, image string) *corev1.Node {
	if image != "" {
		node.Labels[imageLabel] = image
	}
	return node
}

// rolledRule returns a group's keys in the live configuration.
func (g *group) rolledRule() (keys []string) {
	if g.expires {
		keys = append(keys, "maxNodeAge: 12h")
	}
	if g.replacesOutdated {
		keys = append(keys, "replaceOutdated: true")
	}
	return keys
}

// disturbRolled adds to what happens to a mixed pool, and returns when the last of that ends.
func (w *world) disturbRolled(demandEnds time.Time) time.Time {
	calm := demandEnds.Add(w.seconds(0, 120))
	changes := []func(){w.expireNodes, w.expireNodes, w.changeImage, w.changeImage, w.requestReplacement, w.stopRolling}
	w.after(w.seconds(0, 30), pick(w.dice, changes[:5]...))
	w.repeat(calm, 15, 90, func() { pick(w.dice, changes...)() })
	if w.chance(40) {
		w.disturbStepsUntil = calm
	}
	return calm
}

func (w *world) rollChanged(format string, args ...any) {
	w.tell("config", format, args...)
	w.switchedAt = time.Now()
	w.publishConfig()
}

func (w *world) expireNodes() {
	for _, g := range pick(w.dice, w.groups, []*group{pick(w.dice, w.groups...)}) {
		g.expires = true
		w.rollChanged("the first nodes of %s have expired", g.id)
	}
}

// changeImage gives a group a new template. Now and then its new nodes are outdated too, or do not come.
func (w *world) changeImage() {
	g := pick(w.dice, w.groups...)
	g.replacesOutdated, g.imageChangedAt = true, time.Now()
	g.image += "i"
	switch w.IntN(6) {
	case 0, 1:
	case 2:
		g.shortage, g.shortageUntil = pick(w.dice, refusing, failing, unregisters), w.spell(g.id+" fails to deliver")
		fallthrough
	default:
		g.launched = g.image
	}
	w.rollChanged("the template of %s has the image %s, and its new nodes get %s", g.id, g.image, g.launched)
}

func (w *world) requestReplacement() {
	if m := pick(w.dice, those(w.pools[0].machines(), func(m *machine) bool { return m.registered })...); m != nil {
		w.annotate(m, "True")
	}
}

// stopRolling takes back every reason to replace a group's nodes.
func (w *world) stopRolling() {
	g := pick(w.dice, w.groups...)
	g.expires, g.replacesOutdated = false, false
	for _, m := range those(g.machines, func(m *machine) bool { return m.requested && m.registered }) {
		w.annotate(m, "false")
	}
	w.rollChanged("no node of %s is due", g.id)
}

func (w *world) annotate(m *machine, value string) {
	m.requested = value != "false"
	node := expect.Must(w.api.CoreV1().Nodes().Get(context.Background(), m.name, metav1.GetOptions{}))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "shardscaler.dev/replace", value)
	expect.Must(w.api.CoreV1().Nodes().Update(context.Background(), node, metav1.UpdateOptions{}))
	w.rollChanged("%s is annotated replace=%s", m.name, value)
}

// surveyRolls follows every step. A roll may cost anything, so the bill is judged from its end.
func (w *world) surveyRolls() {
	for _, m := range w.pools[0].machines() {
		stamp(&m.dueAt, m.due())
		stamp(&m.notDueAt, !m.due())
	}
	stamp(&w.overruledAt, slices.ContainsFunc(w.replacements, func(r *replacement) bool { return r.Reason.Rolls() && r.endedAt.IsZero() }))
}
