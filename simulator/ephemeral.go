package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// ephemeralRef refers to the claim of a generic ephemeral volume. A pending pod waits for its own
// claim. A bound pod is asked about only for its replacement pod, which gets a new one from the template.
func ephemeralRef(pod *corev1.Pod, v *corev1.Volume) ref {
	name := ephemeral.VolumeClaimName(pod, v)
	template := v.Ephemeral.VolumeClaimTemplate
	if pod.Spec.NodeName == "" || template == nil || template.Spec.VolumeName != "" {
		return ref{ownsVolumeClaim, name, string(pod.UID)}
	}
	spec := template.Spec
	spec.DataSource, spec.DataSourceRef = nil, nil
	if class, ok := template.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		spec.StorageClassName = &class
	}
	encoded, _ := spec.Marshal() // Strings and numbers always encode.
	return ref{recreatesVolumeClaim, name, string(encoded)}
}

// claimTemplate is what the new claim of an ephemeral volume would ask for.
type claimTemplate struct {
	spec corev1.PersistentVolumeClaimSpec
	// class is nil if there is no such class, and spec names it in any case.
	class *storageClass
}

// claimTemplateOf decodes a template once for all the pods that share it.
func (w *World) claimTemplateOf(r ref) *claimTemplate {
	return w.claimTemplates.get(r.detail, func() *claimTemplate {
		t := &claimTemplate{}
		_ = t.spec.Unmarshal([]byte(r.detail)) // ephemeralRef encoded it.
		if t.spec.StorageClassName == nil {
			t.spec.StorageClassName = new(w.snapshot.objects.defaultClass())
		}
		t.class = getObject[*storageClass](w.snapshot.objects, StorageClass, "", *t.spec.StorageClassName)
		return t
	})
}

// defaultClass names the newest of the default storage classes, as admission does. It is empty if there is none.
func (s objectStore) defaultClass() string {
	classes := byIndex[*storageClass](s, defaultStorageClasses, "")
	if len(classes) == 0 {
		return ""
	}
	return slices.MaxFunc(classes, func(a, b *storageClass) int { return a.created.Compare(b.created) }).name
}

// resolveEphemeralClaim notes what the replacement pod's new claim needs. The old volume's attachment stands for the new one's.
func (w *World) resolveEphemeralClaim(res *claimResolver, name claimKey, r ref) {
	objects := w.snapshot.objects
	template := w.claimTemplateOf(r)
	var old *volume
	if claim := getObject[*volumeClaim](objects, PersistentVolumeClaim, name.namespace, name.name); claim != nil {
		old = w.addClaimAttachment(res, name, claim)
	}
	class := template.class
	if class != nil && class.delayed {
		claim := &corev1.PersistentVolumeClaim{Spec: template.spec}
		claim.Namespace, claim.Name = name.namespace, name.name
		unbound := &unboundClaim{PersistentVolumeClaim: claim}
		w.resolveDelayedClaim(res, delayedClaim{name: name, unboundClaim: unbound, class: class, recreated: true})
		return
	}
	// The new claim is bound before the pod is scheduled, and nobody can say where. Beside the old volume is the best guess.
	bindable := class != nil && class.provisions ||
		len(byIndex[*volume](objects, freeVolumesOfClass, *template.spec.StorageClassName)) > 0
	if old == nil || !bindable {
		res.refuse(RefusedUnbound)
		return
	}
	const byLabels = false
	w.addVolumeTopology(res, old.volumeTopology, byLabels)
}
