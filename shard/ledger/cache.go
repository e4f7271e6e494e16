package ledger

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// State returns the latest state.
func (s *Store) State() *State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// OnUpdate takes in a ConfigMap that was added or changed.
func (s *Store) OnUpdate(configMap *corev1.ConfigMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishIfNewer(configMap.Name, object{configMap.ResourceVersion, configMap})
}

// OnDelete takes in a ConfigMap's deletion.
func (s *Store) OnDelete(configMap *corev1.ConfigMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishIfNewer(configMap.Name, object{version: configMap.ResourceVersion})
}

// BeforeList must be called before a consistent list is requested. Whatever the store
// holds by then was written before the list, which therefore has the last word on it.
func (s *Store) BeforeList() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeList = maps.Clone(s.objects)
}

// Replace takes in a whole list at once, so that no state mixes old objects with new.
//
// A listed object replaces the cached one if it is newer. An older one does so only if the cached
// one was there before the list was requested, which means that etcd was restored. Otherwise it
// is one of our own writes that has overtaken the list.
func (s *Store) Replace(configMaps []*corev1.ConfigMap, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed := map[string]object{}
	for name := range s.objects {
		listed[name] = object{version: version}
	}
	for _, configMap := range configMaps {
		listed[configMap.Name] = object{configMap.ResourceVersion, configMap}
	}
	rolledBack := s.findRolledBack(listed)
	maps.DeleteFunc(listed, func(name string, o object) bool {
		known := s.objects[name]
		overruled := known == s.beforeList[name] && o.contradicts(known)
		return !overruled && !o.supersedes(known)
	})
	for name, version := range rolledBack {
		listed[name] = object{version: version}
	}
	s.publish(listed)
	if len(rolledBack) > 0 {
		s.state.DeletedWatermarks = Watermarks{} // They name revisions that the restore has undone.
	}
	maps.Copy(s.rolledBack, rolledBack)
	s.beforeList = nil
}

// object is a ConfigMap as last seen, or nil as of the version at which it was gone.
type object struct {
	version   string
	configMap *corev1.ConfigMap
}

// supersedes is false for much of what the watch brings, since our own writes run ahead of it.
func (o object) supersedes(known object) bool {
	if o.version == known.version {
		return o.configMap == nil && known.configMap != nil
	}
	return Later(known.version, o.version) == o.version
}

// contradicts says whether o cannot have come after known, unless etcd was restored in between.
func (o object) contradicts(known object) bool {
	if o.version == known.version {
		return o.configMap != nil && known.configMap != nil && !maps.Equal(o.configMap.Data, known.configMap.Data)
	}
	return !o.supersedes(known)
}

// publishIfNewer publishes an object, if it is newer than the one held.
func (s *Store) publishIfNewer(name string, o object) {
	if o.supersedes(s.objects[name]) {
		s.publish(map[string]object{name: o})
	}
}

// publish makes one new state with all the objects.
func (s *Store) publish(objects map[string]object) {
	if len(objects) == 0 {
		return
	}
	next := *s.state
	next.Records = maps.Clone(next.Records)
	next.DeletedRecords = maps.Clone(next.DeletedRecords)
	next.Unreadable = maps.Clone(next.Unreadable)
	for name, o := range objects {
		s.objects[name] = o
		delete(s.rolledBack, name)
		next.load(name, o.configMap)
	}
	next.forgetRemovedGroups()
	if next.Assignment != s.state.Assignment {
		s.Reassigned.Fire()
	}
	s.state = &next
	s.Changed.Fire()
}
