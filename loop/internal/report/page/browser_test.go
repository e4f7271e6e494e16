//go:build browser

package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

const phone, desktop = 390, 1280

// visit is a tab, and the replica that it shows.
type visit struct {
	*tab
	// content is nil during an outage, in which a proxy answers.
	content atomic.Pointer[Content]
}

func open(t *testing.T, content Content, width int, fragment string) *visit {
	t.Helper()
	v := &visit{}
	v.content.Store(&content)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("the page asked for %s", r.URL)
		}
		if content := v.content.Load(); content == nil {
			fmt.Fprint(w, "<p>Please log in")
		} else {
			Handler(func() Content { return *content }).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	v.tab = newTab(t, server.URL+"/"+fragment, width)
	return v
}

// smallFleet has only the first 20 groups, which a browser lays out sooner.
func smallFleet() Content {
	c := fleet()
	c.Groups = c.Groups[:20]
	return c
}

// update does not wait for the page's timer.
func (v *visit) update(content *Content) {
	v.content.Store(content)
	v.run("refresh()")
}

// text returns what a reader sees of an element, with single spaces.
func (v *visit) text(selector string) string {
	v.t.Helper()
	return strings.Join(strings.Fields(v.run(fmt.Sprintf("document.querySelector(%q).innerText", selector))), " ")
}

// cutOff lists the texts that reach past the window or are clipped. Only the groups' columns may need scrolling sideways.
const cutOff = `[...document.querySelectorAll("p, li, h2, dd, .list td, .list, .name, .note")].filter((e) =>
	e.checkVisibility() && (e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1)).map((e) => e.innerText)`

func TestEveryStateIsShownWholeOnAPhoneAndOnADesktop(t *testing.T) {
	v := open(t, Content{}, desktop, "")
	for _, state := range states() {
		t.Run(state.name, func(t *testing.T) {
			v.t = t
			v.update(&state.content)
			for _, width := range []int{desktop, phone} {
				v.resize(width)
				wantInOrder(t, v.text("body"), state.want...)
				expect.Equal(t, "cut off", v.run(cutOff), "[]")
				expect.Equal(t, "the page scrolls sideways", v.run("document.documentElement.scrollWidth > innerWidth"), "false")
				v.photograph(fmt.Sprint(state.name, "-", width))
			}
			v.run(`document.querySelector("#groups tbody").scrollIntoView({block: "end"})`)
			v.photograph(state.name + "-groups")
			v.run("scrollTo(0, 0)")
		})
	}
	v.t = t
}

func TestThePageUpdatesItself(t *testing.T) {
	v, later := open(t, smallFleet(), desktop, ""), smallFleet()
	later.Problems, later.Groups[7].Notes = []string{"no coordinator is elected"}, []string{"may not shrink: a rollout"}
	v.content.Store(&later)
	v.run("document.hidden = false")
	v.await(`document.getElementById("problems") !== null`)
	wantInOrder(t, v.text("body"), "no coordinator is elected", "group-007", "a rollout", "group-000")
}

func TestTheWarningOfStaleFactsStaysInSight(t *testing.T) {
	v, cutOffReplica := open(t, smallFleet(), phone, ""), smallFleet()
	cutOffReplica.Stale = "the watch on pods fails"
	v.run("scrollTo(0, 600)")
	for want, content := range map[string]*Content{"This replica does not answer": nil, "the watch on pods fails": &cutOffReplica} {
		v.update(content)
		wantInOrder(t, v.run("document.elementFromPoint(100, 20).innerText"), want)
		expect.Equal(t, "it speaks of health", strings.Contains(v.text("#banner"), "running"), false)
		v.update(new(smallFleet()))
		expect.Equal(t, "it still warns", strings.Contains(v.text("#banner"), "out of date"), false)
	}
	expect.Equal(t, "it is still scrolled", v.run("scrollY > 400"), "true")
}

func TestSurvivorsKeepTheirColours(t *testing.T) {
	const colour = `getComputedStyle(document.querySelector('li[data-key="shardscaler-2"] b'), "::before").backgroundColor`
	v, later := open(t, smallFleet(), desktop, ""), smallFleet()
	before := v.run(colour)
	later.Replicas = slices.Delete(later.Replicas, 1, 2)
	v.update(&later)
	expect.Equal(t, "colour", v.run(colour), before)
}

func TestTheKeyboardScrollsTheGroups(t *testing.T) {
	v := open(t, smallFleet(), phone, "")
	v.run("filter.focus()")
	v.press("Tab", 9)
	later := smallFleet()
	later.Problems = []string{"this adds a part above the focus"}
	v.update(&later)
	v.press("ArrowRight", 39)
	v.await(`document.querySelector("#groups .sideways").scrollLeft > 0`)
}

func TestTheFilterFollowsTheAddressAndOutlastsAnUpdate(t *testing.T) {
	const shown = `document.querySelectorAll("[data-words]:not([hidden])").length`
	v, later := open(t, fleet(), desktop, "#filter=Group-19+both"), fleet()
	later.Groups[0].ID = "group-19-new"
	v.update(&later)
	expect.Equal(t, "group-190 to group-199, and the new one", v.run(shown), "11")
	expect.Equal(t, "count", v.text("#matches"), "11 of 200 match.")

	v.run("filter.focus()")
	for _, letter := range []string{"x", "y"} {
		v.call("Input.insertText", params{"text": letter}, nil)
	}
	expect.Equal(t, "count", v.text("#matches"), "No group matches the filter.")
	expect.Equal(t, "the address has the letters", v.run(`location.hash.includes("xy")`), "true")
	v.run("history.back()")
	v.await(`filter.value === "Group-19 both" && ` + shown + " === 11")
	v.run(`location.hash = "filter=group-007"`)
	v.await(`filter.value === "group-007" && ` + shown + " === 1")
	v.run(`location.hash = ""`)
	v.await(shown + " === 200")
	expect.Equal(t, "count", v.text("#matches"), "")
}

func TestSelectedTextOutlastsUpdates(t *testing.T) {
	content := smallFleet()
	content.Decisions = []overview.Decision{{Time: now, Group: "group-001", Action: overview.Ordered, Message: "for shop/web-1"}}
	v := open(t, content, desktop, "")
	for selector, want := range map[string]string{"#decisions tr:last-child .rest": "for shop/web-1", `[data-key="group-012"] .name`: "group-012"} {
		v.run(fmt.Sprintf("getSelection().selectAllChildren(document.querySelector(%q))", selector))
		// The ages change, a decision comes on top, and the group moves up and down.
		for _, notes := range [][]string{{"has no template yet"}, nil} {
			later := content
			later.Time = later.Time.Add(time.Minute)
			later.Decisions = append([]overview.Decision{{Time: later.Time, Message: "newer"}}, later.Decisions...)
			later.Groups = slices.Clone(later.Groups)
			later.Groups[12].Notes = notes
			content = later
			v.update(&later)
			expect.Equal(t, "selection", v.run("getSelection().toString()"), want)
			expect.Equal(t, "the group is first", strings.Contains(v.text("#groups tbody"), "group-012"), notes != nil)
			wantInOrder(t, v.text("#decisions tr"), "0s", "newer")
		}
	}
}

func TestNoNameRuns(t *testing.T) {
	v := open(t, hostileContent(), desktop, "")
	v.update(new(smallFleet()))
	v.update(new(hostileContent()))
	expect.Equal(t, "title", v.run("document.title"), "shardscaler")
	expect.Equal(t, "images", v.run("document.images.length"), "0")
	wantInOrder(t, v.text("body"), "<img src=/x")
}

func TestPricesThatComeLaterGetTheirColumn(t *testing.T) {
	v := open(t, fleet(), desktop, "")
	v.update(new(priced()))
	wantInOrder(t, v.text("body"), "386.10", "n1 and 1 more", "Leaving Bill", "3.90 (relative)")
}
