package contract

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/internal/expect"
)

func discovery(s *session) {
	version, err := s.client.Discovery().ServerVersion()
	expect.NoError(s, err)
	expect.Equal(s, "major version", version.Major, "1")
	s.Log("server version:", version.GitVersion)
	unknown := s.client.Discovery().RESTClient().Get().AbsPath("/apis/unknown.example/v1/things")
	s.refused(unknown.Do(s.ctx).Error(), metav1.StatusReasonNotFound)
}

func selectors(s *session) {
	s.createPod("unbound", "")
	s.createPod("bound", "ghost")
	running := s.createRunningPod("running", corev1.ConditionTrue)
	running.Labels[ours] = "blue"
	expect.NoError(s, errorOf(s.pods.Update(s.ctx, running, metav1.UpdateOptions{})))
	for _, test := range []struct {
		labels, fields string
		want           []string
	}{
		{"", "", []string{"bound", "running", "unbound"}},
		{"colour in (blue,green)", "", []string{"running"}},
		{"!colour", "", nil},
		{"", "metadata.name=bound", []string{"bound"}},
		{"", "metadata.namespace!=" + s.namespace, nil},
		{"", "spec.nodeName=", []string{"unbound"}},
		{"", "spec.nodeName=ghost,status.phase!=Pending", []string{"running"}},
		{"colour=red", "spec.nodeName!=", []string{"bound"}},
	} {
		pods, err := s.pods.List(s.ctx, metav1.ListOptions{LabelSelector: test.labels, FieldSelector: test.fields})
		expect.NoError(s, err)
		var names []string
		for _, pod := range pods.Items {
			names = append(names, pod.Name)
		}
		expect.Equal(s, fmt.Sprintf("pods with labels %q and fields %q", test.labels, test.fields), names, test.want)
	}
	s.refused(errorOf(s.pods.List(s.ctx, metav1.ListOptions{FieldSelector: "spec.colour=red"})), metav1.StatusReasonBadRequest)
	s.refused(errorOf(s.pods.List(s.ctx, metav1.ListOptions{LabelSelector: "colour in"})), metav1.StatusReasonBadRequest)

	everywhere, err := s.client.CoreV1().Pods(metav1.NamespaceAll).List(s.ctx, metav1.ListOptions{FieldSelector: "metadata.namespace=" + s.namespace})
	expect.NoError(s, err)
	expect.Equal(s, "pods listed across namespaces", len(everywhere.Items), 3)
	elsewhere, err := s.client.CoreV1().Pods(s.namespace+"-other").List(s.ctx, metav1.ListOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "pods in another namespace", len(elsewhere.Items), 0)
}

// Later pages show the objects as they were when the first was read.
func paging(s *session) {
	for _, name := range []string{"d", "b", "a", "c"} {
		s.createConfigMap(name, "red")
	}
	last := s.createConfigMap("e", "red")
	options := metav1.ListOptions{LabelSelector: ours, Limit: 2}
	first, err := s.configMaps.List(s.ctx, options)
	expect.NoError(s, err)
	s.recolour(last, "blue")
	s.createConfigMap("f", "red")
	expect.NoError(s, s.configMaps.Delete(s.ctx, "c", metav1.DeleteOptions{}))

	pages := [][]string{describeAll(first.Items)}
	for options.Continue = first.Continue; options.Continue != ""; {
		page, err := s.configMaps.List(s.ctx, options)
		expect.NoError(s, err)
		expect.Equal(s, "a later page's version", page.ResourceVersion, first.ResourceVersion)
		pages, options.Continue = append(pages, describeAll(page.Items)), page.Continue
	}
	expect.Equal(s, "pages", pages, [][]string{{"a red", "b red"}, {"c red", "d red"}, {"e red"}})
}

func watchOrderAndResumption(s *session) {
	a := s.createConfigMap("a", "red")
	list, err := s.configMaps.List(s.ctx, metav1.ListOptions{})
	expect.NoError(s, err)
	live := s.watch(ours, list.ResourceVersion)
	s.createConfigMap("b", "red")
	s.recolour(s.recolour(a, "blue"), "blue") // The second changes nothing, so it has no event.
	expect.NoError(s, s.configMaps.Delete(s.ctx, "b", metav1.DeleteOptions{}))

	versions := s.expect(live, "ADDED b red", "MODIFIED a blue", "DELETED b red")
	for i, earlier := range []string{list.ResourceVersion, versions[0], versions[1]} {
		if order, err := resourceversion.CompareResourceVersion(earlier, versions[i]); err != nil || order >= 0 {
			s.Errorf("version %s follows %s (%v)", versions[i], earlier, err)
		}
	}
	resumed := s.watch(ours, versions[0])
	expect.Equal(s, "versions after resuming", s.expect(resumed, "MODIFIED a blue", "DELETED b red"), versions[1:])
	fromNow := s.watch(ours, "")
	s.expect(fromNow, "ADDED a blue")
	s.createConfigMap("c", "red")
	for _, watcher := range []watch.Interface{live, resumed, fromNow} {
		s.expect(watcher, "ADDED c red")
	}
}

func watchThroughSelector(s *session) {
	outside := s.createConfigMap("a", "red")
	blue := s.watch("colour=blue", outside.ResourceVersion)
	entered := s.recolour(s.recolour(outside, "green"), "blue")
	left := s.recolour(entered, "red")
	expect.NoError(s, s.configMaps.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	end := s.createConfigMap("end", "blue")
	versions := s.expect(blue, "ADDED a blue", "DELETED a blue", "ADDED end blue")
	expect.Equal(s, "versions", versions, []string{entered.ResourceVersion, left.ResourceVersion, end.ResourceVersion})
}

func informer(s *session) {
	a := s.createConfigMap("a", "red")
	s.createConfigMap("b", "red")
	factory := informers.NewSharedInformerFactoryWithOptions(s.client, 0, informers.WithNamespace(s.namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = ours }))
	informer := factory.Core().V1().ConfigMaps().Informer()
	factory.Start(s.ctx.Done())
	s.Cleanup(factory.Shutdown)
	holds := func(want ...string) func() error {
		return func() error {
			var got []string
			for _, cached := range informer.GetStore().List() {
				got = append(got, describe(cached.(*corev1.ConfigMap)))
			}
			if slices.Sort(got); !informer.HasSynced() || !slices.Equal(got, want) {
				return fmt.Errorf("synced: %t, holding %q, not %q", informer.HasSynced(), got, want)
			}
			return nil
		}
	}
	poll.Eventually(s, "the informer to sync", holds("a red", "b red"))
	s.recolour(a, "blue")
	expect.NoError(s, s.configMaps.Delete(s.ctx, "b", metav1.DeleteOptions{}))
	s.createConfigMap("c", "red")
	poll.Eventually(s, "the informer to follow", holds("a blue", "c red"))
}

func (s *session) watch(labels, version string) watch.Interface {
	s.Helper()
	watcher, err := s.configMaps.Watch(s.ctx, metav1.ListOptions{LabelSelector: labels, ResourceVersion: version})
	expect.NoError(s, err)
	s.Cleanup(watcher.Stop)
	return watcher
}

// expect checks a watch's next events, and returns their versions.
func (s *session) expect(watcher watch.Interface, events ...string) (versions []string) {
	s.Helper()
	for _, want := range events {
		select {
		case event := <-watcher.ResultChan():
			object, ok := event.Object.(*corev1.ConfigMap)
			if !ok {
				s.Fatalf("the watch ended before %q: %v", want, apierrors.FromObject(event.Object))
			}
			expect.Equal(s, "event", string(event.Type)+" "+describe(object), want)
			versions = append(versions, object.ResourceVersion)
		case <-time.After(poll.Limit):
			s.Fatalf("waited %v for %q", poll.Limit, want)
		}
	}
	return versions
}

func describe(configMap *corev1.ConfigMap) string {
	return configMap.Name + " " + configMap.Labels[ours]
}

func describeAll(configMaps []corev1.ConfigMap) (descriptions []string) {
	for _, configMap := range configMaps {
		descriptions = append(descriptions, describe(&configMap))
	}
	return descriptions
}
