package memapi

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// cursor is a place in a paged list. Every page shows the version of the first.
type cursor struct {
	version uint64
	after   types.NamespacedName
}

func (c cursor) String() string {
	return fmt.Sprintf("%d/%s", c.version, c.after)
}

func (s *store) startOfPage(options metav1.ListOptions) (cursor, error) {
	if options.Continue == "" {
		return cursor{version: s.version}, nil
	}
	parts := strings.Split(options.Continue, "/")
	if len(parts) != 3 {
		return cursor{}, apierrors.NewBadRequest(fmt.Sprintf("invalid continue token %q", options.Continue))
	}
	version, err := parseVersion(parts[0])
	return cursor{version, types.NamespacedName{Namespace: parts[1], Name: parts[2]}}, err
}

func (s *store) list(r request) (runtime.Object, error) {
	selector, err := parseSelector(r)
	if err != nil {
		return nil, err
	}
	start, err := s.startOfPage(r.options)
	if err != nil {
		return nil, err
	}
	objects, err := s.table(r.resource.GroupVersionResource).at(start.version)
	if err != nil {
		return nil, err
	}
	items, next := page(selector.choose(objects), start, r.options.Limit)
	list := r.resource.newList()
	header := list.(metav1.ListInterface)
	header.SetResourceVersion(formatVersion(start.version))
	header.SetContinue(next)
	return list, meta.SetList(list, items)
}

// page returns up to limit objects after start, and a continue token if there are more.
func page(sorted []object, start cursor, limit int64) (items []runtime.Object, next string) {
	for i, o := range sorted {
		if limit > 0 && int64(len(items)) == limit {
			return items, cursor{start.version, keyOf(sorted[i-1])}.String()
		}
		if compareKeys(keyOf(o), start.after) > 0 {
			items = append(items, o)
		}
	}
	return items, ""
}
