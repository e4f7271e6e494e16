// Package page is the read-only status page: one HTML document that needs nothing from elsewhere.
package page

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // For the page's three files.
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style template.CSS
	//go:embed page.js
	script template.JS

	layout = template.Must(template.New("page").Parse(markup))
	// policy lets nothing run or load but what is embedded here, whatever a name may contain.
	policy = fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; connect-src 'self'; img-src data:; base-uri 'none'",
		digest(string(style)), digest(string(script)))
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// Content is what the page shows.
type Content struct {
	overview.Overview
	// Replica is the one that serves the page.
	Replica string
	// Stale says why that replica's knowledge may be out of date. It is empty if there is no reason.
	Stale string
	// Gone says when the replicas that have lately left were missed.
	Gone map[string]time.Time
	// DryRun is nil for a replica that acts.
	DryRun *DryRun
}

// DryRun is what a dry run would do now, and would have done lately.
type DryRun struct{ Now, Lately []report.Intent }

// Handler asks for the content at each request.
func Handler(content func() Content) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		if err := layout.Execute(w, newTemplateData(content())); err != nil && r.Context().Err() == nil {
			klog.FromContext(r.Context()).Error(err, "Cannot write the status page")
		}
	})
}

// templateData is the template's data, and its methods the template's helpers.
type templateData struct {
	Content
	Style  template.CSS
	Script template.JS
	// History is the decisions and the failures. OlderHistory means that more are stored.
	History      []overview.Decision
	OlderHistory bool
	colours      map[string]int
}

func newTemplateData(c Content) templateData {
	d := templateData{Content: c, Style: style, Script: script, colours: coloursOf(c)}
	d.History, d.OlderHistory = overview.History(c.Decisions, c.Failures)
	return d
}

// Count puts a number before a noun.
func (templateData) Count(n int, noun string) string { return overview.Count(n, noun) }

// NothingInFlight says whether that part of the page is empty.
func (d templateData) NothingInFlight() bool {
	return len(d.InFlight)+len(d.Replacements)+len(d.Proposals) == 0 &&
		!slices.ContainsFunc(d.Evacuations, func(e overview.Evacuation) bool { return !e.Finished() }) &&
		!slices.ContainsFunc(d.Rolls, func(r overview.Roll) bool { return len(r.Due) > 0 })
}

// Distance formats how far a moment is from the page's, in either direction.
func (d templateData) Distance(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return duration.HumanDuration(d.Time.Sub(moment).Abs())
}

// Amount formats a price.
func (templateData) Amount(price float64) string { return overview.Amount(price) }

// GroupsByUrgency puts the groups in trouble first, and then those that are changing.
func (d templateData) GroupsByUrgency() []overview.Group {
	rank := func(g overview.Group) int {
		switch {
		case g.Holder == "" || len(d.Troubles(g)) > 0:
			return 0
		case g.Upcoming+g.Nodes.Leaving > 0:
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(d.Groups), func(a, b overview.Group) int { return cmp.Compare(rank(a), rank(b)) })
}

// Size is how many nodes an evacuation has had in all.
func (templateData) Size(e overview.Evacuation) int { return e.Done + e.Left }
