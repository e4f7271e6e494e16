package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// File is a snapshot, the output of kubectl get, or manifests.
type File struct {
	Name string
	Text io.Reader
	// Namespace is for objects that name none.
	Namespace string
	// Added makes manifests of all its objects. Otherwise only those without a UID are.
	Added bool
}

// Read adds a file's objects, each in place of any earlier one of its name.
func (s *Snapshot) Read(file File) error {
	r := fileReader{Snapshot: s, File: file}
	err := eachDocument(file.Text, func(document []byte) error { return r.readDocument(document, metav1.TypeMeta{}, 0) })
	if err == nil && r.documents == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil
}

type fileReader struct {
	*Snapshot
	File
	documents int
}

// maxNesting is how many lists an object may be in. Each of them parses and copies it once more.
const maxNesting = 4

// readDocument reads an object or a list, from inside so many lists. The API server's own lists imply their items' kind.
func (r *fileReader) readDocument(document []byte, implied metav1.TypeMeta, nesting int) error {
	if nesting > maxNesting {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxNesting)
	}
	var outline struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	var err error
	document = bytes.TrimSpace(document)
	switch document[0] {
	case 'n':
		return nil
	case '[':
		outline.Kind = "List"
		err = json.Unmarshal(document, &outline.Items)
	case '{':
		err = json.Unmarshal(document, &outline)
	default:
		err = fmt.Errorf("expected Kubernetes objects, as from kubectl get -o yaml or -o json, but found %.60s", document)
	}
	r.documents++
	if err != nil {
		return err
	}
	kind := cmp.Or(outline.TypeMeta, implied)
	switch itemKind, isList := strings.CutSuffix(kind.Kind, "List"); {
	case kind.Kind == fileKind && strings.HasPrefix(kind.APIVersion, "shardscaler.dev/"):
		implied = metav1.TypeMeta{}
		err = r.readHeader(document)
	case isList && (itemKind == "" || outline.Items != nil):
		implied = metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: itemKind}
	case kind.Kind == "" || kind.APIVersion == "":
		return errors.New("an object needs apiVersion and kind; a groups file goes to --groups, and a live configuration to --config")
	default:
		return r.readObject(document, kind)
	}
	for i := 0; err == nil && i < len(outline.Items); i++ {
		if err = r.readDocument(outline.Items[i], implied, nesting+1); err != nil {
			err = fmt.Errorf("item %d: %w", i+1, err)
		}
		outline.Items[i] = nil
	}
	return err
}

func (r *fileReader) readHeader(document []byte) error {
	var h header
	err := json.Unmarshal(document, &h)
	if h.APIVersion != format { // That would explain an error too.
		return fmt.Errorf("the snapshot has format %s, and this version reads %s", h.APIVersion, format)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(h.Buffers, func(b Buffer) bool { return b.Pod == nil || b.Count > config.MaxSpare }) {
		return fmt.Errorf("a buffer needs a pod, and a count of %d at most", config.MaxSpare)
	}
	r.Time, r.Buffers = h.Time, h.Buffers
	r.Notes = append(r.Notes, h.Notes...)
	return nil
}

// readObject refuses unknown fields only in manifests. There they are typos; a newer server's are not.
func (r *fileReader) readObject(document []byte, kind metav1.TypeMeta) error {
	api := optional.Find(kind.GroupVersionKind())
	blank, _ := scheme.Scheme.New(kind.GroupVersionKind())
	o, known := blank.(Object)
	if !known && api != nil {
		return r.readOptional(document, kind.GroupVersionKind(), api)
	}
	if !known {
		return r.readUnknownKind(document, kind)
	}
	for _, pattern := range hugeExponents {
		if found := pattern.FindSubmatch(document); found != nil {
			return fmt.Errorf("%s: %.40s is not a usable amount", kind.Kind, found[1])
		}
	}
	faults, err := strictjson.UnmarshalStrict(document, o)
	err = nameBadAmount(document, err)
	manifest := r.Added || o.GetUID() == ""
	if err == nil && manifest && len(faults) > 0 && o.GetResourceVersion() == "" {
		err = faults[0]
	}
	o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
	if err == nil && o.GetName() == "" {
		err = errors.New("it has no metadata.name")
	}
	if err == nil && manifest {
		err = validate(o)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", strings.TrimSpace(kind.Kind+" "+o.GetName()), strings.TrimPrefix(err.Error(), "json: "))
	}
	if api != nil { // It is built in, so its type has served to check it.
		return r.readOptional(document, kind.GroupVersionKind(), api)
	}
	o.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind())
	r.keep(o, manifest)
	return nil
}

// readUnknownKind counts an object of an unknown kind. In a built-in group that is a typo, unless a server has sent it.
func (r *fileReader) readUnknownKind(document []byte, kind metav1.TypeMeta) error {
	if scheme.Scheme.IsGroupRegistered(kind.GroupVersionKind().Group) {
		var o metav1.PartialObjectMetadata
		if err := json.Unmarshal(document, &o); err != nil || o.ResourceVersion == "" && o.UID == "" {
			return fmt.Errorf("apiVersion %q has no kind %q: check the spelling and the case of both", kind.APIVersion, kind.Kind)
		}
	}
	r.unknownKinds = append(r.unknownKinds, kind.APIVersion+" "+kind.Kind)
	return nil
}

func (r *fileReader) keep(o Object, manifest bool) {
	switch o.(type) {
	case *corev1.Pod, *corev1.ReplicationController, *corev1.PersistentVolumeClaim, *policyv1.PodDisruptionBudget, *resourcev1.ResourceClaim,
		*appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet, *appsv1.DaemonSet, *batchv1.Job:
		o.SetNamespace(cmp.Or(o.GetNamespace(), r.Namespace))
	}
	r.put(o)
	if manifest {
		r.manifests[o] = true
	} else {
		scrub(o) // A real pod is mostly what no planner reads.
	}
}

// hugeExponents find the exponents that would keep a quantity's arithmetic busy for minutes.
var hugeExponents = func() (all []*regexp.Regexp) {
	for _, list := range []string{"requests", "limits", "overhead", "capacity", "allocatable"} {
		all = append(all, regexp.MustCompile(`"`+list+`"\s*:\s*\{[^{}]*:\s*"?([-+.\d]+[eE][-+]?\d{3,})`))
	}
	return all
}()

var (
	resourceList   = regexp.MustCompile(`"(requests|limits|overhead|capacity|allocatable)"\s*:\s*\{([^{}]*)`)
	resourceAmount = regexp.MustCompile(`"([^"]*)"\s*:\s*("[^"]*"|[^\s,]+)`)
)

// nameBadAmount says which amount a document's decoding failed on, since the quantity parser's errors do not.
// It returns any other error as it is. The document must have no huge exponents.
func nameBadAmount(document []byte, err error) error {
	if !errors.Is(err, resource.ErrFormatWrong) && !errors.Is(err, resource.ErrSuffix) && !errors.Is(err, resource.ErrNumeric) {
		return err
	}
	const wanted = "a quantity such as 4, 500m or 16Gi"
	for _, list := range resourceList.FindAllSubmatch(document, -1) {
		for _, amount := range resourceAmount.FindAllSubmatch(list[2], -1) {
			if new(resource.Quantity).UnmarshalJSON(amount[2]) != nil {
				return fmt.Errorf("%s[%.100s] must be %s, not %.40s", list[1], amount[1], wanted, amount[2])
			}
		}
	}
	return fmt.Errorf("one of its amounts is not %s", wanted)
}
