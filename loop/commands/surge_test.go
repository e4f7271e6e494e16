package commands

import (
	"fmt"
	"testing"
)

// onlyPod has a Deployment's only pod on a node that could go but for its PDB. Its verb takes the Deployment.
const onlyPod = `
{apiVersion: v1, kind: Node, metadata: {name: stays, uid: stays, labels: {pool: stays}}, spec: {providerID: stays}, status: {
  allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: 'True'}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: goes, uid: goes, labels: {pool: goes}}, spec: {providerID: goes}, status: {
  allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: 'True'}]}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: web-abc-1, uid: web, labels: {app: web, pod-template-hash: abc},
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-abc, uid: set, controller: true}]},
  spec: {nodeName: goes, containers: [{name: a, resources: {requests: {cpu: 1}}}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: default, name: web},
  spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}
---
%s`

func TestPlanShowsASurge(t *testing.T) {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: web, uid: d}, spec: {strategy: {type: %s}}}`
	groups := " --groups " + saved(t, `groups: [{name: stays, min: 1, max: 1, cpu: 4, memory: 1Gi, labels: {pool: stays}},
  {name: goes, max: 1, cpu: 4, memory: 1Gi, labels: {pool: goes}, options: {surge: true}}]`)
	rolling := fmt.Sprintf(onlyPod, fmt.Sprintf(deployment, "RollingUpdate"))
	expect(t, run(t, "plan -f -"+groups, rolling), "remove 1", "underutilized, with 1 pod to move, surging default/web-abc-1")
	expect(t, run(t, "plan -o json -f -"+groups, rolling), `"surges": [ "default/web-abc-1" ]`)

	recreating := fmt.Sprintf(onlyPod, fmt.Sprintf(deployment, "Recreate"))
	expect(t, run(t, "plan -o json -f -"+groups, recreating), "its Deployment allows no extra pod", "maxSurge above 0")
	expect(t, run(t, "plan -f -"+groups, fmt.Sprintf(onlyPod, "")), "remove 0", "Deployments have not been read")
}
