//go:build e2e

package chart

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// tailLines bounds what one replica adds to a failed test's output.
const tailLines = 60

var (
	refusal = regexp.MustCompile(`(?i)forbidden|unauthorized`)
	// At -v=6 client-go logs every request, so a refusal shows even if the replica puts up with it.
	response = regexp.MustCompile(`"Response".* verb="(\w+)" url="([^"]+)"`)
)

// logs keeps what every replica prints, also after its pod is gone. A refused request fails the test at once.
type logs struct {
	t    *testing.T
	pods typedcorev1.PodInterface

	mu    sync.Mutex
	byPod map[types.UID]*podLog
	// requests has those of all pods.
	requests sets.Set[httpRequest]
}

type httpRequest struct{ method, url string }

type podLog struct {
	pod   string
	lines []string
	// dismissed says that the pod's permissions are being taken away on purpose.
	dismissed, ended bool
}

func followLogs(t *testing.T, pods typedcorev1.PodInterface) *logs {
	l := &logs{t: t, pods: pods, byPod: map[types.UID]*podLog{}, requests: sets.New[httpRequest]()}
	var following sync.WaitGroup
	following.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) { l.followNewPods(ctx, &following) }, 200*time.Millisecond)
	})
	t.Cleanup(func() {
		following.Wait()
		for _, log := range l.byPod {
			if t.Failed() {
				t.Logf("the log of a pod %s ends:\n%s", log.pod, strings.Join(log.lines[max(0, len(log.lines)-tailLines):], "\n"))
			}
		}
	})
	return l
}

// followNewPods leaves a failed request to the next call. A pod that is never followed is never seen to join the ring.
func (l *logs) followNewPods(ctx context.Context, following *sync.WaitGroup) {
	pods, err := l.pods.List(ctx, replicaPods)
	if err != nil {
		return
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodRunning || l.byPod[pod.UID] != nil {
			continue
		}
		if stream, err := l.pods.GetLogs(pod.Name, &corev1.PodLogOptions{Follow: true}).Stream(ctx); err == nil {
			log := &podLog{pod: pod.Name}
			l.locked(func() { l.byPod[pod.UID] = log })
			following.Go(func() { l.read(stream, log) })
		}
	}
}

func (l *logs) read(stream io.ReadCloser, log *podLog) {
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		l.locked(func() { l.note(log, lines.Text()) })
	}
	if err := lines.Err(); err != nil && l.t.Context().Err() == nil {
		l.t.Errorf("reading the log of %s: %v", log.pod, err)
	}
	l.locked(func() { log.ended = true })
}

func (l *logs) note(log *podLog, line string) {
	if refusal.MatchString(line) && !log.dismissed && !l.t.Failed() {
		l.t.Errorf("%s lacks a permission: %s", log.pod, line)
	}
	if match := response.FindStringSubmatch(line); match != nil {
		l.requests.Insert(httpRequest{match[1], match[2]})
	} else {
		log.lines = append(log.lines, line)
	}
}

// dismiss excuses refusals to the pods so far.
func (l *logs) dismiss() {
	l.locked(func() {
		for _, log := range l.byPod {
			log.dismissed = true
		}
	})
}

func (l *logs) of(pod types.UID) (text string) {
	l.locked(func() {
		if log := l.byPod[pod]; log != nil {
			text = strings.Join(log.lines, "\n")
		}
	})
	return text
}

func (l *logs) ended() (err error) {
	l.locked(func() {
		for _, log := range l.byPod {
			if !log.ended {
				err = fmt.Errorf("the log of %s goes on", log.pod)
			}
		}
	})
	return err
}

func (l *logs) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}
