package observe

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestWhichStrategiesAllowAnExtraPod(t *testing.T) {
	rolling := func(maxSurge string) appsv1.DeploymentStrategy {
		return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(maxSurge))}}
	}
	for name, test := range map[string]struct {
		strategy appsv1.DeploymentStrategy
		allows   bool
	}{
		"the default": {appsv1.DeploymentStrategy{}, true},
		"1":           {rolling("1"), true},
		"1%":          {rolling("1%"), true},
		"0":           {rolling("0"), false},
		"0%":          {rolling("0%"), false},
		"malformed":   {rolling("many"), false},
		"Recreate":    {appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, false},
	} {
		deployment := newDeployment(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Strategy: test.strategy}})
		expect.Equal(t, name, deployment.AllowsExtraPod, test.allows)
	}
}
