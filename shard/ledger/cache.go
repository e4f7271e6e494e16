package ledger

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// State returns the latest state, and a channel that closes when there is a later one.
func (s *Store) State() (*State, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}

// Seen takes in a ConfigMap that was added or changed.
func (s *Store) Seen(configMap *corev1.ConfigMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take(map[string]object{configMap.Name: {configMap.ResourceVersion, configMap}})
}

// Gone takes in a ConfigMap's deletion.
func (s *Store) Gone(configMap *corev1.ConfigMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take(map[string]object{configMap.Name: {version: configMap.ResourceVersion}})
}

// Relisted takes in a whole list at once, so that no state mixes old objects with new.
func (s *Store) Relisted(configMaps []*corev1.ConfigMap, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := map[string]object{}
	for name := range s.objects {
		objects[name] = object{version: version}
	}
	for _, configMap := range configMaps {
		objects[configMap.Name] = object{configMap.ResourceVersion, configMap}
	}
	s.take(objects)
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

// take publishes one new state, if any of the objects is news.
func (s *Store) take(objects map[string]object) {
	maps.DeleteFunc(objects, func(name string, o object) bool { return !o.supersedes(s.objects[name]) })
	if len(objects) == 0 {
		return
	}
	next := *s.state
	next.Records, next.Vanished, next.Unreadable = maps.Clone(next.Records), maps.Clone(next.Vanished), maps.Clone(next.Unreadable)
	for name, o := range objects {
		s.objects[name] = o
		next.load(name, o.configMap)
	}
	next.forgetRetired()
	close(s.changed)
	s.state, s.changed = &next, make(chan struct{})
}
