package simulator

import (
	"cmp"
	"slices"
)

// podVolumes is the volumes and disks that a pod set mounts.
type podVolumes struct {
	attachments []attachment
	disks       []disk
	// readWriteOncePod are its ReadWriteOncePod claims.
	readWriteOncePod []claimKey
	// delayedClaims are the claims that wait for their first consumer, smallest first.
	delayedClaims []delayedClaim
}

// attachment is a volume as it counts towards a driver's limit.
type attachment struct{ driver, handle string }

type disk struct {
	name     string
	readOnly bool
}

type requiredDriver struct {
	name   string
	inTree bool
}

func (res *claimResolver) refuse(refusal Refusal) { res.refusal = cmp.Or(res.refusal, refusal) }

// resolveVolumeClaim notes the attachment even of a claim that is refused: a running pod has it all the same.
func (w *World) resolveVolumeClaim(res *claimResolver, name claimKey, r ref) {
	objects := w.snapshot.objects
	claim := getObject[*volumeClaim](objects, PersistentVolumeClaim, name.namespace, name.name)
	if claim == nil || claim.gone || r.use == ownsVolumeClaim && claim.owner != r.detail {
		res.refuse(RefusedClaim)
	}
	if claim == nil {
		return
	}
	if claim.readWriteOncePod && r.use == usesVolumeClaim {
		res.readWriteOncePod = append(res.readWriteOncePod, name)
	}
	if v := w.addClaimAttachment(res, name, claim); v != nil {
		if !claim.bound {
			res.refuse(RefusedUnbound)
		}
		w.addVolumeTopology(res, v.volumeTopology, r.use == usesVolumeClaim)
		return
	}
	class := getObject[*storageClass](objects, StorageClass, "", claim.class.Value())
	if class == nil || !class.delayed || claim.unbound == nil {
		res.refuse(RefusedUnbound)
		return
	}
	w.resolveDelayedClaim(res, delayedClaim{name: name, unboundClaim: claim.unbound, class: class})
}

// addClaimAttachment adds the attachment of a claim's volume, or of the one that its class would provision. It
// returns the claim's volume, or nil.
func (w *World) addClaimAttachment(res *claimResolver, name claimKey, claim *volumeClaim) *volume {
	objects := w.snapshot.objects
	if v := getObject[*volume](objects, PersistentVolume, "", claim.volume); v != nil {
		w.addAttachment(res, attachment{v.driver, v.handle}, v.plugin != "")
		return v
	}
	if class := getObject[*storageClass](objects, StorageClass, "", claim.class.Value()); class != nil {
		w.addAttachment(res, attachment{class.driver, "(claim) " + name.namespace + "/" + name.name}, class.inTree)
	}
	return nil
}

// addVolumeTopology follows the scheduler, which reads no zone labels for ephemeral volumes.
func (w *World) addVolumeTopology(res *claimResolver, r *volumeTopology, byLabels bool) {
	res.id = res.id.Text(r.id).Bool(byLabels)
	if r.plugin != "" {
		res.inTree = append(res.inTree, r)
	} else if r.affinity != nil {
		res.filters = append(res.filters, w.filter(r.affinity, filterOptions{affinity: true}))
	}
	if byLabels {
		for _, zones := range r.zones {
			res.filters = append(res.filters, w.filter(zones, filterOptions{affinity: true}))
		}
	}
}

func (w *World) resolveInlineVolume(res *claimResolver, r ref) {
	if r.use == attachesInline {
		w.addAttachment(res, attachment{r.detail, r.name}, true)
		return
	}
	res.disks = append(res.disks, disk{r.name, r.use == readsDisk})
	res.id = res.id.Text("disk").Bool(r.use == readsDisk)
}

func (w *World) addAttachment(res *claimResolver, a attachment, inTree bool) {
	if a.driver == "" || a.handle == "" || slices.Contains(res.attachments, a) {
		return
	}
	res.attachments = append(res.attachments, a)
	res.id = res.id.Text("attachment").Text(a.driver).Bool(inTree)
	if driver := getObject[*csiDriver](w.snapshot.objects, CSIDriver, "", a.driver); driver != nil && driver.required {
		res.drivers = append(res.drivers, requiredDriver{a.driver, inTree})
	}
}

// rulesAllow says whether rules about labels allow a node. Nil ones allow all.
func (w *World) rulesAllow(rules *nodeRules, node int) bool {
	return rules == nil || w.filter(rules, filterOptions{affinity: true}).allowed(w).Has(node)
}

func (w *World) filterVolumes(claims *resolvedClaims, node int) Refusal {
	for _, f := range claims.filters {
		if !f.allowed(w).Has(node) {
			return RefusedVolumeZone
		}
	}
	if len(claims.attachments)+len(claims.disks)+len(claims.inTree) > 0 {
		if refusal := w.filterMounts(claims, node); refusal != "" {
			return refusal
		}
	}
	_, refusal := w.planBindings(claims, node)
	return refusal
}

func (w *World) filterMounts(claims *resolvedClaims, node int) Refusal {
	m := w.mountsOf(node)
	for _, r := range claims.inTree {
		rules := r.affinity
		if m.csi != nil && slices.Contains(m.csi.migrated, r.plugin) {
			rules = r.translated
		}
		if !w.rulesAllow(rules, node) {
			return RefusedVolumeZone
		}
	}
	switch {
	case w.nodes.At(node).csiNodeName() != "" && slices.ContainsFunc(claims.drivers, m.lacks):
		return RefusedDriver
	case slices.ContainsFunc(claims.disks, m.conflicts):
		return RefusedDisk
	case m.exceedsAttachLimit(claims.attachments):
		return RefusedAttachLimit
	default:
		return ""
	}
}

// mounts is what the pods of one node have mounted.
type mounts struct {
	// csi is nil for a node without a CSINode, which has no limits.
	csi     *csiNode
	volumes map[attachment]int32
	disks   map[disk]int32
	// unusedAttachments are the volumes that are attached though none of the snapshot's pods here uses them.
	unusedAttachments map[attachment]bool
	// attached counts each driver's volumes, unused attachments included.
	attached map[string]int
}

func (w *World) mountsOf(node int) *mounts {
	return w.mounts.get(node, func() *mounts { return w.findMounts(node) })
}

func (w *World) findMounts(node int) *mounts {
	n := w.nodes.At(node)
	m := &mounts{
		csi:     getObject[*csiNode](w.snapshot.objects, CSINode, "", n.csiNodeName()),
		volumes: map[attachment]int32{}, disks: map[disk]int32{}, attached: map[string]int{},
	}
	if n.template != nil && n.template.Sample == "" && len(n.template.AttachLimits) > 0 {
		m.csi = &csiNode{limits: n.template.AttachLimits}
	}
	for _, pod := range n.bound {
		if pod.Labels.hasRefs() {
			m.count(w.resolveClaims(w.podSetOf(pod)), 1)
		}
	}
	m.addUnusedAttachments(w.snapshot.objects, n.name)
	for _, moved := range n.moves {
		if moved.podSet.hasClaimsOrFeatures {
			m.count(w.resolveClaims(moved.podSet), int32(moved.delta))
		}
	}
	return m
}

func (m *mounts) addUnusedAttachments(objects objectStore, nodeName string) {
	for _, attached := range byIndex[*volumeAttachment](objects, attachmentsOfNode, nodeName) {
		v := getObject[*volume](objects, PersistentVolume, "", attached.volume)
		if v == nil || v.driver == "" || v.plugin != "" {
			continue
		}
		if a := (attachment{attached.driver.Value(), v.handle}); m.volumes[a] == 0 && !m.unusedAttachments[a] {
			if m.unusedAttachments == nil {
				m.unusedAttachments = map[attachment]bool{}
			}
			m.unusedAttachments[a] = true
			m.attached[a.driver]++
		}
	}
}

func (m *mounts) count(claims *resolvedClaims, delta int32) {
	for _, a := range claims.attachments {
		was := m.volumes[a]
		m.volumes[a] = was + delta
		if (was == 0 || was+delta == 0) && !m.unusedAttachments[a] {
			m.attached[a.driver] += int(delta)
		}
	}
	for _, d := range claims.disks {
		m.disks[d] += delta
	}
}

func (m *mounts) lacks(driver requiredDriver) bool {
	if m.csi == nil {
		return !driver.inTree
	}
	_, installed := m.csi.limits[driver.name]
	return !installed
}

func (m *mounts) conflicts(d disk) bool {
	return m.disks[disk{d.name, false}] > 0 || !d.readOnly && m.disks[disk{d.name, true}] > 0
}

// exceedsAttachLimit counts a pod's own volume twice if it is an unused attachment, as the scheduler does.
func (m *mounts) exceedsAttachLimit(wanted []attachment) bool {
	if m.csi == nil {
		return false
	}
	for _, a := range wanted {
		limit, ok := m.csi.limits[a.driver]
		if !ok || limit == unlimited || m.attached[a.driver]+len(wanted) <= limit {
			continue
		}
		added := 0
		for _, other := range wanted {
			if other.driver == a.driver && m.volumes[other] == 0 {
				added++
			}
		}
		if added > 0 && m.attached[a.driver]+added > limit {
			return true
		}
	}
	return false
}
