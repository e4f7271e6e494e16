package kube

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = nil // One of them keeps real time.
	klog.SetLogger(klog.Logger{})
	m.Run()
}

func TestACacheThatNoLongerFollowsTheServerSaysSo(t *testing.T) {
	t.Run("forbidden", func(t *testing.T) {
		checkFailureIsReported(t, apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("the role is revoked")))
	})
	t.Run("down", func(t *testing.T) { checkFailureIsReported(t, syscall.ECONNREFUSED) })
}

func checkFailureIsReported(t *testing.T, failure error) {
	synctest.Test(t, func(t *testing.T) {
		server := memapi.New()
		t.Cleanup(server.Close)
		nodes := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().Nodes()
		var failing atomic.Bool
		list := func(ctx context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
			if failing.Load() {
				return nil, failure
			}
			return nodes.List(ctx, options)
		}
		follow := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if failing.Load() {
				return nil, failure
			}
			w, err := nodes.Watch(ctx, options)
			if err == nil {
				time.AfterFunc(5*time.Second, w.Stop)
			}
			return w, err
		}
		whole := func(node *corev1.Node) (*corev1.Node, error) { return node, nil }
		c, err := Watch(t.Context(), "nodes", NewInformer(list, follow, fields.Everything(), &corev1.Node{}), whole, (*corev1.Node).GetName)
		if err = errors.Join(err, c.Await(t.Context())); err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			failing bool
			pause   time.Duration
			want    error
		}{{true, 20 * time.Second, nil}, {true, 5 * time.Minute, failure}, {false, 2 * time.Minute, nil}} {
			failing.Store(step.failing)
			time.Sleep(step.pause)
			if err := c.Await(t.Context()); !errors.Is(err, step.want) {
				t.Errorf("%+v: got %v", step, err)
			}
		}
	})
}

func TestACacheFollowsARestoreOfEtcd(t *testing.T) {
	for name, c := range map[string]struct {
		bump uint64
		// down hides the restore until the revision has caught up.
		down bool
	}{"plain": {}, "bumped": {bump: 1000}, "caught up": {down: true}} {
		synctest.Test(t, func(t *testing.T) {
			server := memapi.New()
			t.Cleanup(server.Close)
			nodes := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().Nodes()
			create := func(names ...string) {
				for _, name := range names {
					if _, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
						t.Fatal(err)
					}
				}
			}
			var down atomic.Bool
			follow := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				if down.Load() {
					return nil, syscall.ECONNREFUSED
				}
				w, err := nodes.Watch(ctx, options)
				if err == nil {
					time.AfterFunc(5*time.Second, w.Stop)
				}
				return w, err
			}
			whole := func(node *corev1.Node) (*corev1.Node, error) { return node, nil }
			create("kept")
			cached, err := Watch(t.Context(), "nodes", NewInformer(nodes.List, follow, fields.Everything(), &corev1.Node{}), whole, (*corev1.Node).GetName)
			if err = errors.Join(err, cached.Await(t.Context())); err != nil {
				t.Fatal(err)
			}
			restore := server.Backup("none")
			create("undone", "undone-too")
			time.Sleep(time.Minute)
			down.Store(c.down)
			time.Sleep(13 * time.Second)
			restore(c.bump)
			create("new")
			if c.down {
				create("newer", "newest")
			}
			down.Store(false)
			time.Sleep(2 * time.Minute)
			for node, want := range map[string]bool{"kept": true, "undone": false, "new": true} {
				if _, got := cached.Get(node); got != want {
					t.Errorf("%s: the cache has %s: %t", name, node, got)
				}
			}
			if err := cached.Await(t.Context()); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
