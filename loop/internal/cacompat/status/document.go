// Package status keeps Cluster Autoscaler's status ConfigMap: one document for all shards.
package status

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// maxSize leaves a little of a ConfigMap's 1 MiB for what else it holds.
	maxSize = 1000 << 10
	// Back-off messages are cut to the first length, or in a document that is too large to the second.
	longMessage, shortMessage = 500, 60
)

// document has the layout that readers of Cluster Autoscaler's know.
type document struct {
	Time             string  `json:"time"`
	AutoscalerStatus string  `json:"autoscalerStatus"`
	Message          string  `json:"message,omitempty"`
	ClusterWide      cluster `json:"clusterWide,omitzero"`
	NodeGroups       []group `json:"nodeGroups,omitempty"`
}

type cluster struct {
	Health    health    `json:"health"`
	ScaleUp   condition `json:"scaleUp"`
	ScaleDown scaleDown `json:"scaleDown"`
}

type group struct {
	Name      string      `json:"name"`
	Health    groupHealth `json:"health"`
	ScaleUp   scaleUp     `json:"scaleUp"`
	ScaleDown scaleDown   `json:"scaleDown"`
}

type condition struct {
	Status             string `json:"status"`
	LastProbeTime      string `json:"lastProbeTime"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

type health struct {
	condition
	NodeCounts nodeCounts `json:"nodeCounts"`
}

type groupHealth struct {
	health
	CloudProviderTarget int `json:"cloudProviderTarget"`
	MinSize             int `json:"minSize"`
	MaxSize             int `json:"maxSize"`
}

type nodeCounts struct {
	Registered       registered `json:"registered"`
	Unregistered     int        `json:"unregistered"`
	LongUnregistered int        `json:"longUnregistered"`
}

type registered struct {
	Total        int     `json:"total"`
	Ready        int     `json:"ready"`
	NotStarted   int     `json:"notStarted"`
	Suspended    int     `json:"suspended"` // Always 0: such a node counts as unready.
	BeingDeleted int     `json:"beingDeleted,omitempty"`
	Unready      unready `json:"unready"`
}

type unready struct {
	Total           int `json:"total"`
	ResourceUnready int `json:"resourceUnready"`
}

type scaleUp struct {
	condition
	BackoffInfo backoffInfo `json:"backoffInfo"`
}

type backoffInfo struct {
	ErrorCode    string `json:"errorCode,omitempty"`
	ErrorMessage string `json:"errorMessage,omitempty"`
}

type scaleDown struct {
	condition
	Candidates int `json:"candidates,omitempty"`
}

// parse takes a text that it cannot read for an empty document, which the next write replaces.
func parse(text string) (d document) {
	if yaml.Unmarshal([]byte(text), &d) != nil {
		return document{}
	}
	return d
}

// render keeps within maxSize, by cutting messages and then by leaving out the last groups.
func (d document) render() (string, error) {
	all, message := len(d.NodeGroups), d.Message
	for cut := false; ; cut = true {
		text, err := yaml.Marshal(d)
		if err != nil || len(text) <= maxSize || len(d.NodeGroups) == 0 {
			return string(text), err
		}
		if cut {
			d.NodeGroups = d.NodeGroups[:int(0.95*float64(len(d.NodeGroups))*maxSize/float64(len(text)))]
			d.Message = strings.TrimSpace(fmt.Sprintf("%s Only %d of %d node groups fit here.", message, len(d.NodeGroups), all))
			continue
		}
		d.NodeGroups = slices.Clone(d.NodeGroups)
		for i := range d.NodeGroups {
			info := &d.NodeGroups[i].ScaleUp.BackoffInfo
			info.ErrorMessage = clip(info.ErrorMessage, shortMessage)
		}
	}
}

func clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length-3], "") + "..."
}
