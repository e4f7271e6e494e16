package simulator

import (
	"cmp"
	"hash/maphash"
	"slices"
)

const bucketCount = 1024

// objectStore holds Objects by name and by secondary indexes, like an informer's cache. Each object is stored under
// the hash of its objectKey and of each of its indexKeys. The zero value is empty.
//
// It is a copy-on-write hash table with sorted buckets, so a lookup is a binary search in one bucket. A published store
// is never written again, and a new version costs only the buckets that changed. A copy-on-write B-tree is
// slower to read, and planners read far more often than objects change.
type objectStore struct {
	buckets [][]storeEntry
	entries int
}

type storeEntry struct {
	hash   uint64
	object *Object
}

func compareEntries(a, b storeEntry) int {
	if a.hash != b.hash {
		return cmp.Compare(a.hash, b.hash)
	}
	x, y := a.object, b.object
	return cmp.Or(cmp.Compare(x.name, y.name), cmp.Compare(x.namespace, y.namespace), cmp.Compare(x.kind, y.kind))
}

// indexKey names a list of objects, such as the attachments of one node.
type indexKey struct {
	index indexName
	value string
}

type indexName uint8

const (
	freeVolumesOfClass indexName = iota
	volumesReservedFor
	defaultStorageClasses
	capacitiesOfClass
	attachmentsOfNode
	claimsInPool
	slicesOfNode
	slicesOfPool
	classesOfResource
	allDeviceClasses
	allTaintRules
)

var hashSeed = maphash.MakeSeed()

func hashOf[K objectKey | indexKey | claimKey](k K) uint64 { return maphash.Comparable(hashSeed, k) }

// get returns the entries with a hash, by name. The caller must not change them.
func (s objectStore) get(hash uint64) []storeEntry {
	if s.entries == 0 {
		return nil
	}
	bucket := s.buckets[hash%bucketCount]
	start, _ := slices.BinarySearchFunc(bucket, hash, func(e storeEntry, hash uint64) int { return cmp.Compare(e.hash, hash) })
	end := start
	for end < len(bucket) && bucket[end].hash == hash {
		end++
	}
	return bucket[start:end]
}

func (s objectStore) find(k objectKey) *Object {
	for _, entry := range s.get(hashOf(k)) {
		if entry.object.objectKey == k {
			return entry.object
		}
	}
	return nil
}

// getObject returns the body of an object, or nil.
func getObject[B body](s objectStore, kind ObjectKind, namespace, name string) (b B) {
	if object := s.find(objectKey{kind, namespace, name}); object != nil {
		b, _ = object.body.(B)
	}
	return b
}

// byIndex returns the bodies under an index key, by name.
func byIndex[B body](s objectStore, index indexName, value string) (bodies []B) {
	for _, entry := range s.get(hashOf(indexKey{index, value})) {
		if b, ok := entry.object.body.(B); ok {
			bodies = append(bodies, b)
		}
	}
	return bodies
}

func (s objectStore) all(kind ObjectKind) map[objectKey]*Object {
	objects := map[objectKey]*Object{}
	for _, bucket := range s.buckets {
		for _, entry := range bucket {
			if entry.object.kind == kind {
				objects[entry.object.objectKey] = entry.object
			}
		}
	}
	return objects
}

// objectStoreBuilder makes one version of a store after another. The zero value is empty.
type objectStoreBuilder struct {
	objectStore
	// copied marks the buckets that no published store shares. It is nil while nothing has changed since the last.
	copied []bool
}

// publish returns the store with all changes so far. Later changes leave it as it is.
func (b *objectStoreBuilder) publish() objectStore {
	b.copied = nil
	return b.objectStore
}

func (b *objectStoreBuilder) add(object *Object) {
	for _, entry := range object.entries() {
		bucket, i := b.locate(entry)
		*bucket = slices.Insert(*bucket, i, entry)
		b.entries++
	}
}

func (b *objectStoreBuilder) remove(object *Object) {
	for _, entry := range object.entries() {
		bucket, i := b.locate(entry)
		*bucket = slices.Delete(*bucket, i, i+1)
		b.entries--
	}
}

// locate returns the entry's bucket, ready to be changed, and its position there.
func (b *objectStoreBuilder) locate(entry storeEntry) (*[]storeEntry, int) {
	if b.copied == nil {
		published := b.buckets
		b.buckets, b.copied = make([][]storeEntry, bucketCount), make([]bool, bucketCount)
		copy(b.buckets, published)
	}
	n := entry.hash % bucketCount
	if !b.copied[n] {
		b.buckets[n], b.copied[n] = slices.Clone(b.buckets[n]), true
	}
	i, _ := slices.BinarySearchFunc(b.buckets[n], entry, compareEntries)
	return &b.buckets[n], i
}

func (o *Object) entries() []storeEntry {
	entries := []storeEntry{{hashOf(o.objectKey), o}}
	for _, k := range o.body.indexKeys() {
		entries = append(entries, storeEntry{hashOf(k), o})
	}
	return entries
}

// notIndexed is embedded in bodies that are only ever looked up by name.
type notIndexed struct{}

func (notIndexed) indexKeys() []indexKey { return nil }
