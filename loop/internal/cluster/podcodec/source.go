package podcodec

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// Source lists and watches the pods of all namespaces. Over protobuf, they have only the fields that Trim keeps.
// They share slices and maps, and must not be changed.
type Source struct {
	client  *rest.RESTClient
	objects *objectSerializer
	// pageBuffer is kept from one page of a list to the next. It has megabytes, so it is dropped with the last.
	pageBuffer atomic.Pointer[bytes.Buffer]
}

// NewSource makes no request.
func NewSource(api *rest.Config) (*Source, error) {
	codecs, objects := newCodecs()
	api = rest.CopyConfig(api)
	api.APIPath, api.GroupVersion, api.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, codecs
	client, err := rest.RESTClientFor(api)
	return &Source{client: client, objects: objects}, err
}

func (s *Source) request(options metav1.ListOptions) *rest.Request {
	return s.client.Get().Resource("pods").VersionedParams(&options, metav1.ParameterCodec)
}

// WatchWithContext starts a watch, or a streamed list.
func (s *Source) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return s.request(options).Watch(ctx)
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
