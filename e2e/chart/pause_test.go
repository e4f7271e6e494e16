//go:build e2e

package chart

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
)

func TestAPauseByKubectlNeitherFailsAnUpgradeNorEndsWithIt(t *testing.T) {
	r := newCluster(t).newRelease()
	r.apply("--set=provider=none,config.shards.blue.mode=evacuate")
	configMaps := r.Client.CoreV1().ConfigMaps(r.namespace)
	annotate := []byte(`{"metadata":{"annotations":{"` + config.PauseAnnotation + `":"blue"}}}`)
	expect.Must(configMaps.Patch(r.ctx, config.LiveName, types.MergePatchType, annotate, metav1.PatchOptions{FieldManager: "kubectl-annotate"}))

	r.apply("--set=provider=none,config.shards.blue.mode=down-only")
	upgraded := expect.Must(configMaps.Get(r.ctx, config.LiveName, metav1.GetOptions{}))
	expect.Equal(t, "the pause", config.PauseOf(upgraded), "blue")
	expect.Equal(t, "the new mode is stored", strings.Contains(upgraded.Data[config.LiveKey], "down-only"), true)
}
