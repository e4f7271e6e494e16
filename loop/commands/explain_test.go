package commands

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPodThatFitsNowhereElseSaysWhy(t *testing.T) {
	const (
		groups = "groups: [{name: stays, min: 1, max: 1, cpu: 4, memory: 1Gi, labels: {pool: stays}}, {name: goes, max: 1, cpu: 4, memory: 1Gi, labels: {pool: goes}}]"
		other  = `{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: other, uid: other, labels: {app: other}},
  spec: {nodeName: stays, containers: [{name: a, resources: {requests: {cpu: %s}}}]}}`
		apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: other}}}]}}"
	)
	twin := `{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: twin, uid: twin,
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: set, uid: set, controller: true}]},
  spec: {nodeName: goes, containers: [{name: a, resources: {requests: {cpu: 500m}}}]}}
---
`
	file := saved(t, groups)
	for want, test := range map[string]struct{ spec, more string }{
		"stays has too few resources (cpu)":                          {"", fmt.Sprintf(other, "3500m")},
		"stays does not match the node selector or affinity":         {"nodeSelector: {zone: b}", ""},
		"stays would break pod anti-affinity":                        {apart, fmt.Sprintf(other, "1")},
		"stays has room, but goes first or is needed for other pods": {"", twin + fmt.Sprintf(other, "3")},
	} {
		expect(t, run(t, "plan -f - --groups "+file, fmt.Sprintf(twoNodes, test.spec, "", test.more)), "fits nowhere else: "+want)
	}
}

func TestAnEvacuatedPodAlsoHasTheGroupsCauses(t *testing.T) {
	file := saved(t, `groups:
- {name: stays, min: 1, max: 1, cpu: 4, memory: 1Gi, labels: {pool: stays}}
- {name: goes, max: 1, cpu: 4, memory: 1Gi, labels: {pool: goes, shardscaler.dev/mode: evacuate}}`)
	expect(t, run(t, "plan -f - --groups "+file, fmt.Sprintf(twoNodes, "nodeSelector: {zone: b}", "", "")),
		"Of the groups, goes takes no orders: mode is evacuate; stays does not match the node selector")
}

func TestAWorkloadIsFoundThroughItsReplicaSet(t *testing.T) {
	owned := strings.Replace(contents(t, "SNAPSHOT"), `"uid":"web"},"spec":{"replicas"`,
		`"uid":"web","ownerReferences":[{"kind":"Deployment","name":"front","uid":"front","controller":true}]},"spec":{"replicas"`, 1)
	for _, subject := range []string{
		"deployment front", "deploy/front", "deployment.apps/front", "Deployment/shop/front", "Deployment front", "deployments.apps front",
	} {
		expect(t, run(t, "explain -f - -n shop "+subject, owned), "Pods of Deployment shop/front: 2 on nodes, 5 pending.")
	}
	expect(t, run(t, "explain -f - deploymnet front", owned), "error: usage:", "(did you mean deployment?)")
	expect(t, run(t, "explain -f - -n shop sts front", owned), `error: namespace shop has no StatefulSet "front"`)
	expect(t, run(t, "explain -f - deploy front", owned), `error: namespace default has no Deployment "front"`)
}
