package observe

import (
	"maps"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// podGroupTable holds the PodGroups of one kind.
type podGroupTable struct {
	table[*view.PodGroup]
	// changed and reached are the watch's position. The empty list of an API that is not served has no version.
	changed, reached string
	// named fires when a pod names such a PodGroup, which is a reason to ask again whether the API is served.
	named wake.Signal
	// listed means that the server has given a list, or has said that it does not serve the API.
	listed bool
	// forbidden says whether a permission is missing at present.
	forbidden func() bool
}

func (o *Observer) watchPodGroups(client *optional.Client, api *optional.API, kind simulator.PodGroupKind,
	convert func(*optional.Object) *view.PodGroup) {
	t := &podGroupTable{forbidden: func() bool { return client != nil && !client.Readable(api) }}
	o.workloads.podGroups[kind] = t
	h := tableHandlers(&t.table, convert)
	h.changed, h.reached = &t.changed, &t.reached
	replace := h.replace
	h.replace = func(groups []row[*view.PodGroup]) bool {
		first := !t.listed
		t.listed = true
		return replace(groups) || first
	}
	o.watches = append(o.watches, optionalWatch{newWatch(o, optionalSource(client, api, &t.named), h), api})
}

// noteMember is called for each pod that has changed.
func (w *workloads) noteMember(pod *simulator.Pod) {
	if member := pod.Traits.Member; member != nil && w.podGroups[member.Kind] != nil {
		w.podGroups[member.Kind].named.Fire()
	}
}

func (w *workloads) publishPodGroups() {
	for kind, t := range w.podGroups {
		unreadable := !t.listed || t.forbidden()
		if !t.stale && unreadable == w.published.PodGroups[kind].Unreadable {
			continue
		}
		t.stale = false
		groups := view.PodGroups{
			Served: t.reached != "" || len(t.rows) > 0, Unreadable: unreadable,
			ByRef: make(map[simulator.PodGroupRef]*view.PodGroup, len(t.rows)),
		}
		for _, g := range t.rows {
			groups.ByRef[g.PodGroupRef] = g
		}
		published := map[simulator.PodGroupKind]view.PodGroups{}
		maps.Copy(published, w.published.PodGroups)
		published[kind] = groups
		w.published.PodGroups = published
	}
}
