package podcodec

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

var mediaTypes = []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON}

// cannedServer gives every request the same answer, which Kubernetes' own encoders have written.
type cannedServer struct {
	mediaType string
	status    int
	body      []byte
}

func (s cannedServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: s.status, Header: http.Header{"Content-Type": {s.mediaType}}, Body: io.NopCloser(bytes.NewReader(s.body))}, nil
}

func (s cannedServer) config() *rest.Config {
	return &rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: s.mediaType}}
}

func (s cannedServer) pods() *Source { return expect.Must(NewSource(s.config())) }

func encoders(mediaType string) (runtime.Encoder, *runtime.StreamSerializerInfo) {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return scheme.Codecs.WithoutConversion().EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), info.StreamSerializer
}

func serveObject(t testing.TB, mediaType string, status int, object runtime.Object) cannedServer {
	encoder, _ := encoders(mediaType)
	body, err := runtime.Encode(encoder, object)
	expect.NoError(t, err)
	return cannedServer{mediaType, status, body}
}

func serveEvents(t testing.TB, mediaType string, events []watch.Event) cannedServer {
	var body bytes.Buffer
	objects, stream := encoders(mediaType)
	encoder := restwatch.NewEncoder(streaming.NewEncoder(stream.NewFrameWriter(&body), stream.Serializer), objects)
	for _, event := range events {
		expect.NoError(t, encoder.Encode(&event))
	}
	return cannedServer{mediaType, http.StatusOK, body.Bytes()}
}

func trimmed(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	Trim(pod)
	return pod
}

func TestAListKeepsItsVersionAndItsNextPage(t *testing.T) {
	page := metav1.ListMeta{ResourceVersion: "7", Continue: "next"}
	list := &corev1.PodList{ListMeta: page, Items: []corev1.Pod{*runningPod(0, 0), *runningPod(0, 1), *runningPod(1, 2)}}
	for _, mediaType := range mediaTypes {
		source := serveObject(t, mediaType, http.StatusOK, list).pods()
		got := expect.Must(source.ListWithContext(t.Context(), metav1.ListOptions{}))
		// The next page is read into the same buffer.
		clear(source.pageBuffer.Load().Bytes())
		listMeta, items := expect.Must(meta.ListAccessor(got)), expect.Must(meta.ExtractList(got))
		expect.Equal(t, "page", metav1.ListMeta{ResourceVersion: listMeta.GetResourceVersion(), Continue: listMeta.GetContinue()}, page)
		expect.Equal(t, "pods", len(items), len(list.Items))
		for i, item := range items {
			pod, want := item.(*corev1.Pod), trimmed(&list.Items[i])
			if mediaType == runtime.ContentTypeJSON {
				pod = trimmed(pod)
			}
			if !equality.Semantic.DeepEqual(pod, want) {
				t.Errorf("%s: got %v, want %v", mediaType, pod, want)
			}
		}
	}
}

func TestAFailureKeepsItsStatus(t *testing.T) {
	for _, mediaType := range mediaTypes {
		source := serveObject(t, mediaType, http.StatusGone, &apierrors.NewResourceExpired("too old").ErrStatus).pods()
		if _, err := source.ListWithContext(t.Context(), metav1.ListOptions{}); !apierrors.IsResourceExpired(err) {
			t.Errorf("%s: got %v, want an expired list", mediaType, err)
		}
	}
}

func TestAWatchDeliversEveryKindOfEvent(t *testing.T) {
	endOfList := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}}
	large := runningPod(1, 1)
	large.Spec.Containers[0].Args = []string{string(bytes.Repeat([]byte("x"), 2*readAhead))}
	events := []watch.Event{
		{Type: watch.Added, Object: runningPod(0, 0)}, {Type: watch.Bookmark, Object: endOfList}, {Type: watch.Modified, Object: large},
		{Type: watch.Deleted, Object: runningPod(0, 0)}, {Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus},
	}
	for _, mediaType := range mediaTypes {
		watcher, err := serveEvents(t, mediaType, events).pods().WatchWithContext(t.Context(), metav1.ListOptions{})
		expect.NoError(t, err)
		var all []watch.Event
		for event := range watcher.ResultChan() {
			all = append(all, event)
		}
		expect.Equal(t, "events", len(all), len(events))
		for i, got := range all {
			want := events[i]
			if pod, isPod := want.Object.(*corev1.Pod); isPod {
				want.Object = trimmed(pod)
			}
			if pod, isPod := got.Object.(*corev1.Pod); isPod && mediaType == runtime.ContentTypeJSON {
				got.Object = trimmed(pod)
			}
			if !equality.Semantic.DeepEqual(got, want) {
				t.Errorf("%s: got %v, want %v", mediaType, got, want)
			}
		}
	}
}

func TestOnlyPagesAreCompressed(t *testing.T) {
	accepted := make(chan string, 1)
	page := serveObject(t, runtime.ContentTypeJSON, http.StatusOK, &corev1.PodList{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		accepted <- request.Header.Get("Accept-Encoding")
		w.Header().Set("Content-Type", page.mediaType)
		_, _ = w.Write(page.body)
	}))
	defer server.Close()
	source := expect.Must(NewSource(&rest.Config{Host: server.URL}))
	expect.Must(source.ListWithContext(t.Context(), metav1.ListOptions{}))
	expect.Equal(t, "a page's encoding", <-accepted, "gzip")
	expect.Must(source.WatchWithContext(t.Context(), metav1.ListOptions{})).Stop()
	expect.Equal(t, "a watch's encoding", <-accepted, "identity")
}

// BenchmarkWatch receives and converts pods of 6 kB, 50 to a workload, with this package's client and with client-go's.
func BenchmarkWatch(b *testing.B) {
	const pods = 5000
	var events []watch.Event
	for n := range pods {
		events = append(events, watch.Event{Type: watch.Added, Object: runningPod(n/50, n)})
	}
	server := serveEvents(b, runtime.ContentTypeProtobuf, events)
	run := func(name string, start cache.WatchFuncWithContext, done func(*corev1.Pod)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				watcher, err := start(b.Context(), metav1.ListOptions{})
				expect.NoError(b, err)
				interner, converted := simulator.NewInterner(), make([]*simulator.Pod, 0, pods)
				for event := range watcher.ResultChan() {
					converted = append(converted, interner.Pod(event.Object.(*corev1.Pod)))
					done(event.Object.(*corev1.Pod))
				}
				expect.Equal(b, "pods", len(converted), pods)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pods), "ns/pod")
		})
	}
	run("podcodec", server.pods().WatchWithContext, Recycle)
	run("client-go", kubernetes.NewForConfigOrDie(server.config()).CoreV1().Pods("").Watch, func(*corev1.Pod) {})
}
