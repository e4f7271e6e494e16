package status

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	statusKey   = "status"
	lastUpdated = "cluster-autoscaler.kubernetes.io/last-updated"
	// ourLastUpdate equals lastUpdated until Cluster Autoscaler writes.
	ourLastUpdate = "shardscaler.dev/last-updated"

	heartbeat    = 5 * time.Minute
	writeTimeout = 10 * time.Second
)

// Writer keeps the ConfigMap. It reads nothing itself: a watch feeds it through Seen.
type Writer struct {
	configMaps typedcorev1.ConfigMapInterface
	name       string
	// last is the document behind text, which saves parsing it each time.
	last document
	text string

	mu sync.Mutex
	// watched is what the watch delivered last. Our own writes put stored ahead of it.
	watched, stored *corev1.ConfigMap
}

// NewWriter returns a writer that takes the ConfigMap to be missing.
func NewWriter(configMaps typedcorev1.ConfigMapInterface, name string) *Writer {
	return &Writer{configMaps: configMaps, name: name}
}

// Seen takes in a version of the ConfigMap, or nil when there is none. It may be called during a Write.
func (w *Writer) Seen(configMap *corev1.ConfigMap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watched = configMap
	w.keepLater(configMap)
}

// keepLater needs the lock.
func (w *Writer) keepLater(configMap *corev1.ConfigMap) {
	if configMap == nil || w.stored == nil || configMap.UID != w.stored.UID ||
		ledger.Later(w.stored.ResourceVersion, configMap.ResourceVersion) == configMap.ResourceVersion {
		w.stored = configMap
	}
}

// Write stores the view's status if that is news, or a heartbeat is due. While there
// is a reason to stand by, it leaves a document of Cluster Autoscaler's alone.
func (w *Writer) Write(ctx context.Context, v *view.View, standby string) error {
	configMap := w.draft()
	ours := configMap.Annotations[ourLastUpdate] == configMap.Annotations[lastUpdated]
	if standby != "" && !ours {
		return nil
	}
	if text := configMap.Data[statusKey]; text != w.text {
		w.last, w.text = parse(text), text
	}
	written, _ := time.Parse(timeLayout, w.last.Time)
	// Given the last document's date, a status that is no news comes out the same.
	if ours && v.Now.Sub(written).Abs() < heartbeat && reflect.DeepEqual(build(v, standby, w.last, written), w.last) {
		return nil
	}
	next := build(v, standby, w.last, v.Now)
	text, err := next.render()
	if err != nil {
		return err
	}
	configMap.Data[statusKey] = text
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, lastUpdated, next.Time)
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, ourLastUpdate, next.Time)
	configMap, err = w.store(ctx, configMap)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		w.last, w.text = next, text
		w.keepLater(configMap)
	case apierrors.IsConflict(err):
		w.stored = w.watched // After a restore of etcd, the older version is the right one.
	case !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("writing ConfigMap %s: %w", w.name, err)
	}
	return nil
}

// draft returns a copy to edit, which keeps what others have put there.
func (w *Writer) draft() *corev1.ConfigMap {
	w.mu.Lock()
	defer w.mu.Unlock()
	configMap := w.stored.DeepCopy()
	if configMap == nil {
		configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.name}}
	}
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	return configMap
}

func (w *Writer) store(ctx context.Context, configMap *corev1.ConfigMap) (*corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if configMap.ResourceVersion != "" {
		if stored, err := w.configMaps.Update(ctx, configMap, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) {
			return stored, err
		}
		configMap.ResourceVersion, configMap.UID = "", ""
	}
	return w.configMaps.Create(ctx, configMap, metav1.CreateOptions{})
}
