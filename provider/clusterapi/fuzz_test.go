package clusterapi

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// FuzzFilter requires that an accepted filter, written out plainly, means the same.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"clusterapi:", " clusterapi:namespace = a,\r\nclusterName=b,", "clusterapi:a.b/c=d,e=", "clusterapi:a==b", "clusterapi:namespace=../a", "asg:tag=a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got, err := parseFilter(value)
		if err != nil {
			return
		}
		if _, err := labels.Parse(got.labels.String()); err != nil || strings.ContainsAny(got.namespace, "/%.") {
			t.Fatalf("accepted %+v: %v", got, err)
		}
		plain := "clusterapi:namespace=" + got.namespace + ",clusterName=" + got.cluster + "," + got.labels.String()
		terms := func(f filter) []string { return slices.Sorted(entries(f.labels.String())) }
		if again, err := parseFilter(plain); err != nil || again.namespace != got.namespace || again.cluster != got.cluster || !slices.Equal(terms(again), terms(got)) {
			t.Errorf("got %+v, but %+v and %v from %q", got, again, err, plain)
		}
	})
}

func FuzzBounds(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {" 1\n", "+3"}, {"4", "3"}, {"-1", "1e3"}, {"0", "99999999999"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, least, most string) {
		g := &group{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{minKey: least, maxKey: most}}}
		if got := (&clusterAPI{api: coreAPI}).listing(g); got.Err == nil && (got.Min < 0 || got.Min > got.Max || got.Max >= 1<<31) {
			t.Errorf("got %+v", got)
		}
	})
}

// FuzzCapacityAnnotations spoils one annotation of a sound set. What is left must be a node that could exist.
func FuzzCapacityAnnotations(f *testing.F) {
	sound := [][2]string{
		{"cpu", "4"}, {"memory", "16Gi"}, {"ephemeral-disk", "1e11"}, {"maxPods", "58"}, {"gpu-type", "a.test/gpu"}, {"gpu-count", "2"},
		{"dra-driver", "gpu.test"}, {"csi-driver", "ebs=25,nfs=0"}, {"labels", "a=b, c="}, {"taints", "a=b:NoSchedule,c:NoExecute"},
	}
	for i, annotation := range sound {
		for _, value := range []string{annotation[1], "", "-1", "1e-999999999", "9Ei", "a b=:,"} {
			f.Add(uint(i), value)
		}
	}
	f.Fuzz(func(t *testing.T, which uint, value string) {
		g := &group{}
		for _, annotation := range append(slices.Clone(sound), [2]string{sound[which%uint(len(sound))][0], value}) {
			metav1.SetMetaDataAnnotation(&g.ObjectMeta, capacityPrefix+annotation[0], annotation[1])
		}
		source := &template{group: g}
		for name, amount := range source.capacity() {
			if amount.MilliValue() <= 0 || len(validation.IsQualifiedName(string(name))) > 0 {
				t.Errorf("got %s of %q", &amount, name)
			}
		}
		if faults := metavalidation.ValidateLabels(source.labels("amd64"), nil); len(faults) > 0 {
			t.Error(faults)
		}
		for _, taint := range source.taints() {
			if faults := metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, nil); len(faults) > 0 || taint.Effect == "" {
				t.Errorf("got the taint %+v: %v", taint, faults)
			}
		}
		for _, slice := range source.devices() {
			if len(slice.Devices) == 0 || len(slice.Devices) > 128 {
				t.Errorf("got %d devices", len(slice.Devices))
			}
		}
		for driver, limit := range source.attachLimits() {
			if driver == "" || limit <= 0 {
				t.Errorf("got a limit of %d for %q", limit, driver)
			}
		}
	})
}
