package podcodec

import (
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// A watched pod goes no further than these packages, which make a simulator.Pod of it.
var packagesThatGetPods = []string{"../observe", "../../../../simulator"}

// Code that reads a dropped field would pass its own tests, and find the field empty in a cluster. The libraries
// that it calls are covered by TestPodsDecodeAndConvertAsWithTheFullDecoder.
func TestNoDroppedFieldIsUsed(t *testing.T) {
	dropped := droppedFields(reflect.TypeFor[corev1.Pod](), podMask)
	files, selections := typeCheck(t)
	found := map[string]bool{}
	for expression, selection := range selections {
		name := selectedField(expression, selection, selections)
		found[name] = true
		if slices.Contains(dropped, name) {
			t.Errorf("%s uses %s, which is not decoded: add it to podcodec/fields.go", files.Position(expression.Pos()), name)
		}
	}
	for _, name := range []string{"PodSpec.NodeName", "VolumeSource.HostPath", "ObjectMeta.DeletionTimestamp", "PodCondition.Reason"} {
		if !found["v1."+name] {
			t.Errorf("the search has missed the uses of %s", name)
		}
	}
	for _, name := range []string{"Container.Env", "ObjectMeta.Generation", "PodCondition.Message", "VolumeSource.CSI"} {
		if !slices.Contains(dropped, "v1."+name) {
			t.Errorf("%s does not count as dropped", name)
		}
	}
}

func droppedFields(message reflect.Type, m *mask) (names []string) {
	for _, index := range m.dropped {
		names = append(names, message.String()+"."+message.Field(index).Name)
	}
	for _, kept := range m.byNumber {
		if kept != nil && kept.mask != nil {
			names = append(names, droppedFields(elementType(message.Field(kept.index).Type), kept.mask)...)
		}
	}
	return names
}

// selectedField names the field, or the getter's field, as in v1.Container.Env. It ignores the metadata of other objects.
func selectedField(expression *ast.SelectorExpr, selection *types.Selection, all map[*ast.SelectorExpr]*types.Selection) string {
	owner, path := selection.Recv(), selection.Index()
	for _, embedded := range path[:len(path)-1] {
		parent, isStruct := withoutPointer(owner).Underlying().(*types.Struct)
		if !isStruct {
			return ""
		}
		owner = parent.Field(embedded).Type()
	}
	object := selection.Recv()
	if outer, isSelector := expression.X.(*ast.SelectorExpr); isSelector && outer.Sel.Name == "ObjectMeta" {
		object = all[outer].Recv()
	}
	ownerName := typeName(owner)
	if ownerName == reflect.TypeFor[metav1.ObjectMeta]().String() && typeName(object) != reflect.TypeFor[corev1.Pod]().String() {
		return ""
	}
	return ownerName + "." + strings.TrimPrefix(selection.Obj().Name(), "Get")
}

func withoutPointer(t types.Type) types.Type {
	if pointer, isPointer := t.(*types.Pointer); isPointer {
		return pointer.Elem()
	}
	return t
}

func typeName(t types.Type) string { return types.TypeString(withoutPointer(t), (*types.Package).Name) }

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	DepOnly                 bool
}

func typeCheck(t *testing.T) (*token.FileSet, map[*ast.SelectorExpr]*types.Selection) {
	packages := listPackages(t)
	files, info := token.NewFileSet(), &types.Info{Selections: map[*ast.SelectorExpr]*types.Selection{}}
	compiled := func(path string) (io.ReadCloser, error) { return os.Open(packages[path].Export) }
	config := types.Config{Importer: importer.ForCompiler(files, "gc", compiled)}
	for _, p := range packages {
		if p.DepOnly {
			continue
		}
		var sources []*ast.File
		for _, name := range p.GoFiles {
			sources = append(sources, expect.Must(parser.ParseFile(files, filepath.Join(p.Dir, name), nil, 0)))
		}
		_, err := config.Check(p.ImportPath, files, sources, info)
		expect.NoError(t, err)
	}
	return files, info.Selections
}

func listPackages(t *testing.T) map[string]listedPackage {
	args := []string{"list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,DepOnly"}
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // Or everything would be compiled a second time.
	}
	command := exec.CommandContext(t.Context(), "go", append(args, packagesThatGetPods...)...)
	command.Stderr = t.Output()
	output, err := command.Output()
	expect.NoError(t, err)
	packages := map[string]listedPackage{}
	for list := json.NewDecoder(strings.NewReader(string(output))); list.More(); {
		var p listedPackage
		expect.NoError(t, list.Decode(&p))
		packages[p.ImportPath] = p
	}
	return packages
}
