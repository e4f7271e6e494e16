package printout

import (
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
)

// PendingPods formats what is done for many pods.
func PendingPods(a explain.PendingPods, style Style) string {
	doc := newDocument(style, a.Preface)
	where := "all namespaces"
	if a.Namespace != "" {
		where = "namespace " + a.Namespace
	}
	doc.line(heading, "Pending pods in %s: %d.", where, a.Pending)
	doc.causes(a.Causes)
	return doc.String()
}

// Workload formats what is done for a controller's pods.
func Workload(a explain.Workload, style Style) string {
	doc := newDocument(style, a.Preface)
	doc.line(heading, "Pods of %s %s/%s: %d on nodes, %d pending.", a.Kind, a.Namespace, a.Name, a.Scheduled, a.Pending)
	doc.causes(a.Causes)
	doc.kept(a.Keep)
	return doc.String()
}

func (doc *document) causes(causes []explain.Cause) {
	t := newTable(doc.wide([]string{"PODS", "SUCH AS", "OUTCOME"}, "REASON")...)
	for _, c := range causes {
		code, text := plain, doc.finding(c.Finding)
		if c.Reason == explain.Unserved {
			code = alarm
		}
		text = strings.TrimSuffix(text+"; "+c.Remedy, "; ")
		t.row(code, doc.wide([]string{number(len(c.Pods)), c.Pods[0], text}, c.Reason)...)
	}
	doc.table(t)
}
