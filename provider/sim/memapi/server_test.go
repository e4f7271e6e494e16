package memapi

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
)

// What this server shares with a real one is tested in e2e/internal/contract.

func start(t *testing.T) (*Server, kubernetes.Interface) {
	server := New()
	t.Cleanup(server.Close)
	return server, kubernetes.NewForConfigOrDie(server.Config())
}

func createNode(t *testing.T, client kubernetes.Interface, name string) *corev1.Node {
	t.Helper()
	node, err := client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func watchNodes(t *testing.T, client kubernetes.Interface, options metav1.ListOptions) <-chan watch.Event {
	t.Helper()
	watcher, err := client.CoreV1().Nodes().Watch(context.WithoutCancel(t.Context()), options)
	if err != nil {
		t.Fatal(err)
	}
	return watcher.ResultChan()
}

func TestInformerKeepsUpForHoursOfFakeTime(t *testing.T) {
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		synctest.Test(t, func(t *testing.T) {
			server, _ := start(t)
			config := server.Config()
			config.ContentType = contentType
			client := kubernetes.NewForConfigOrDie(config)
			createNode(t, client, "first")
			factory := informers.NewSharedInformerFactory(client, 0)
			nodes := factory.Core().V1().Nodes().Informer().GetStore()
			factory.Start(t.Context().Done())
			for hour := range 3 {
				time.Sleep(time.Hour)
				createNode(t, client, strconv.Itoa(hour))
				synctest.Wait()
				if got, want := len(nodes.List()), hour+2; got != want {
					t.Fatalf("%s: the informer has %d nodes, want %d", contentType, got, want)
				}
			}
		})
	}
}

func TestCloseEndsWatchesAndRefusesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := start(t)
		events := watchNodes(t, client, metav1.ListOptions{})
		synctest.Wait()
		began := time.Now()
		server.Close()
		if event, open := <-events; open || time.Since(began) > 0 {
			t.Errorf("got %v after %v, want the watch to end at once", event, time.Since(began))
		}
		if _, err := client.Discovery().ServerVersion(); !errors.Is(err, errClosed) {
			t.Errorf("got %v, want %v", err, errClosed)
		}
	})
}

func TestQuietWatchGetsBookmarksUntilItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, client := start(t)
		events := watchNodes(t, client, metav1.ListOptions{LabelSelector: "rare", AllowWatchBookmarks: true, TimeoutSeconds: new(int64(90))})
		began, unselected := time.Now(), createNode(t, client, "unselected")
		event := <-events
		if event.Type != watch.Bookmark || event.Object.(*corev1.Node).ResourceVersion != unselected.ResourceVersion {
			t.Errorf("got %v, want a bookmark at version %s", event, unselected.ResourceVersion)
		}
		if event, open := <-events; open || time.Since(began) != 90*time.Second {
			t.Errorf("got %v after %v, want the watch to end after 90s", event, time.Since(began))
		}
	})
}

func TestForgottenVersionsAreGone(t *testing.T) {
	_, client := start(t)
	first, second := createNode(t, client, "first"), createNode(t, client, "second")
	firstPage, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	for i := range historyLength {
		createNode(t, client, strconv.Itoa(i))
	}

	events := watchNodes(t, client, metav1.ListOptions{ResourceVersion: first.ResourceVersion})
	if event := <-events; event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %v, want 410 Gone", event)
	}
	if event, open := <-events; open {
		t.Errorf("got %v after 410 Gone", event)
	}
	nextPage := metav1.ListOptions{Limit: 1, Continue: firstPage.Continue}
	if _, err := client.CoreV1().Nodes().List(t.Context(), nextPage); err != nil {
		t.Errorf("version %s is the oldest kept, but: %v", second.ResourceVersion, err)
	}
	createNode(t, client, "last")
	if _, err := client.CoreV1().Nodes().List(t.Context(), nextPage); !apierrors.IsResourceExpired(err) {
		t.Errorf("got %v, want 410 Gone", err)
	}
}

func TestRefusesWhatItDoesNotModel(t *testing.T) {
	_, client := start(t)
	createNode(t, client, "node")
	nodes, dryRun := client.CoreV1().Nodes(), []string{metav1.DryRunAll}
	if err := nodes.Delete(t.Context(), "node", metav1.DeleteOptions{DryRun: dryRun}); !apierrors.IsBadRequest(err) {
		t.Errorf("dry delete: got %v, want a bad request", err)
	}
	if _, err := nodes.Patch(t.Context(), "node", types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun}); !apierrors.IsBadRequest(err) {
		t.Errorf("dry patch: got %v, want a bad request", err)
	}
	if _, err := nodes.Patch(t.Context(), "node", types.ApplyPatchType, []byte("{}"), metav1.PatchOptions{}); !apierrors.IsUnsupportedMediaType(err) {
		t.Errorf("apply: got %v, want an unsupported media type", err)
	}
	if err := nodes.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); !apierrors.IsMethodNotSupported(err) {
		t.Errorf("delete collection: got %v, want an unsupported method", err)
	}
}

type failingTransport struct{ err error }

func (f failingTransport) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

func TestWrapInjectsFaultsIntoOneClientOnly(t *testing.T) {
	server, _ := start(t)
	config, injected := server.Config(), errors.New("injected")
	config.Wrap(func(http.RoundTripper) http.RoundTripper { return failingTransport{injected} })
	if _, err := kubernetes.NewForConfigOrDie(config).Discovery().ServerVersion(); !errors.Is(err, injected) {
		t.Errorf("got %v, want the injected fault", err)
	}
	createNode(t, kubernetes.NewForConfigOrDie(server.Config()), "node")
}

// An informer would hide a refusal here by falling back to a list.
func TestInitialEventsEndWithABookmark(t *testing.T) {
	_, client := start(t)
	node := createNode(t, client, "node")
	events := watchNodes(t, client, metav1.ListOptions{SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersion: node.ResourceVersion})
	if event := <-events; event.Type != watch.Added {
		t.Errorf("got %v, want the existing node", event)
	}
	event := <-events
	if end := event.Object.(*corev1.Node); event.Type != watch.Bookmark || end.ResourceVersion != node.ResourceVersion ||
		end.Annotations[metav1.InitialEventsAnnotationKey] != "true" {
		t.Errorf("got %v, want a closing bookmark at version %s", event, node.ResourceVersion)
	}
}
