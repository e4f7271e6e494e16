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
	s.edit(func(next *State) { s.put(next, configMap.Name, configMap.ResourceVersion, configMap) })
}

// Gone takes in a ConfigMap's deletion.
func (s *Store) Gone(configMap *corev1.ConfigMap) {
	s.edit(func(next *State) { s.put(next, configMap.Name, configMap.ResourceVersion, nil) })
}

// Relisted takes in a whole list at once, so that no state mixes old objects with new.
func (s *Store) Relisted(configMaps []*corev1.ConfigMap, version string) {
	s.edit(func(next *State) {
		listed := map[string]bool{}
		for _, configMap := range configMaps {
			listed[configMap.Name] = true
			s.put(next, configMap.Name, configMap.ResourceVersion, configMap)
		}
		for name := range s.objects {
			if !listed[name] {
				s.put(next, name, version, nil)
			}
		}
	})
}

// object is a ConfigMap as last seen, or nil as of the version at which it was gone.
type object struct {
	version   string
	configMap *corev1.ConfigMap
}

// put ignores what is older than the cache, which our own writes run ahead of the watch.
func (s *Store) put(next *State, name, version string, configMap *corev1.ConfigMap) {
	known := s.objects[name]
	if Later(known.version, version) == known.version && (configMap != nil || known.version != version) {
		return
	}
	s.objects[name] = object{version, configMap}
	next.load(name, configMap)
}

func (s *Store) edit(change func(next *State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.state
	next.Records, next.Unreadable = maps.Clone(next.Records), maps.Clone(next.Unreadable)
	change(&next)
	close(s.changed)
	s.state, s.changed = &next, make(chan struct{})
}
