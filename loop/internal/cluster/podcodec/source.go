package podcodec

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/internal/kubeconfig"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/coalesce"
)

// watchDelay is the longest that an event waits to be read, in a cluster whose pods keep changing.
const watchDelay = 250 * time.Millisecond

// Source lists and watches the pods of all namespaces. Over protobuf, they have only the fields that Trim keeps.
// They share slices and maps, and must not be changed.
type Source struct {
	client  *rest.RESTClient
	objects *objectSerializer
	dialer  *coalesce.Dialer
	// pageBuffer is kept from one page of a list to the next. It has megabytes, so it is dropped with the last.
	pageBuffer atomic.Pointer[bytes.Buffer]
}

// NewSource makes no request. The source has a connection of its own, which it reads in batches.
func NewSource(api *rest.Config) (*Source, error) {
	dialer := &coalesce.Dialer{Delay: watchDelay}
	api, err := kubeconfig.WithDial(api, dialer.DialContext)
	if err != nil {
		return nil, err
	}
	codecs, objects := newCodecs()
	api.APIPath, api.GroupVersion, api.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, codecs
	client, err := rest.RESTClientFor(api)
	return &Source{client: client, objects: objects, dialer: dialer}, err
}

// Hurry says that somebody waits for the events of the next seconds.
func (s *Source) Hurry() { s.dialer.Hurry() }

func (s *Source) request(options metav1.ListOptions) *rest.Request {
	s.Hurry()
	return s.client.Get().Resource("pods").VersionedParams(&options, metav1.ParameterCodec)
}

// WatchWithContext starts a watch, or a streamed list.
func (s *Source) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	// Kubernetes 1.37 would compress a streamed list, and then each of the events that follow it, at a high cost to both sides.
	return s.request(options).SetHeader("Accept-Encoding", "identity").Watch(ctx)
}

// ListWithContext returns one page.
func (s *Source) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	body, err := s.request(options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	page := cmp.Or(s.pageBuffer.Swap(nil), &bytes.Buffer{})
	page.Reset()
	if _, err := page.ReadFrom(body); err != nil {
		return nil, err
	}
	decoder := scheme.Codecs.UniversalDeserializer()
	if bytes.HasPrefix(page.Bytes(), objectPrefix) {
		decoder = s.objects
	}
	list, err := runtime.Decode(decoder, page.Bytes())
	if listMeta, isList := list.(metav1.ListInterface); isList && listMeta.GetContinue() != "" {
		s.pageBuffer.Store(page)
	}
	return list, err
}
