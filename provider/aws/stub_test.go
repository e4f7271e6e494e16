package aws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// stub speaks enough of Auto Scaling, EC2, EKS and the Pricing API. It launches nothing by itself.
type stub struct {
	mu     sync.Mutex
	groups map[string]*asg
	// replies has the fixed body of each other action.
	replies map[string]string
	// faults answer an action in place of all that.
	faults   map[string]http.HandlerFunc
	requests []request
}

type request struct {
	action string
	form   url.Values
	header http.Header
}

type asg struct {
	min, max, desired int
	tags              map[string]string
	// instances has the lifecycle state of each ID.
	instances map[string]string
	// zoneOf has the instances that are not in the first zone.
	zoneOf map[string]string
	// instanceType is that of every instance.
	instanceType string
	// launched has what else is said of an instance, in place of its type.
	launched map[string]string
	// xml is the rest of the description.
	xml        string
	activities []string
	refresh    string
	// resized, if set, plays AWS's part after a change of the desired capacity.
	resized func()
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	action := r.Form.Get("Action")
	if strings.HasPrefix(r.URL.Path, "/clusters/") {
		action = "DescribeNodegroup"
		r.Form.Set("Path", r.URL.EscapedPath())
	}
	if target, isJSON := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AWSPriceListService."); isJSON {
		action = target
	}
	s.mu.Lock()
	s.requests = append(s.requests, request{action, r.Form, r.Header})
	fault := s.faults[action]
	s.mu.Unlock()
	if fault != nil {
		fault(w, r)
	} else {
		s.answer(w, action, r.Form)
	}
}

func (s *stub) answer(w http.ResponseWriter, action string, form url.Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, body := s.groups[form.Get("AutoScalingGroupName")], s.replies[action]
	switch action {
	case "DescribeNodegroup":
		fmt.Fprint(w, body)
		return
	case "DescribeLaunchTemplateVersions", "DescribeInstanceTypes", "DescribeImages", "GetInstanceTypesFromInstanceRequirements":
		fmt.Fprint(w, element(action+"Response", body))
		return
	case "DescribeAutoScalingGroups":
		body = s.describe(form)
	case "DescribeScalingActivities":
		first, _ := strconv.Atoi(form.Get("NextToken"))
		next := min(first+100, len(g.activities))
		body = element("Activities", strings.Join(g.activities[first:next], ""))
		if next < len(g.activities) {
			body += element("NextToken", next)
		}
	case "DescribeInstanceRefreshes":
		if g.refresh != "" {
			body = element("InstanceRefreshes", element("member", element("InstanceRefreshId", "r-1"), element("Status", g.refresh)))
		}
	case "SetDesiredCapacity":
		g.desired, _ = strconv.Atoi(form.Get("DesiredCapacity"))
		if g.resized != nil {
			g.resized()
		}
	case "TerminateInstanceInAutoScalingGroup":
		for _, g := range s.groups {
			if id := form.Get("InstanceId"); g.instances[id] != "" {
				g.instances[id] = "Terminating"
				if form.Get("ShouldDecrementDesiredCapacity") == "true" {
					g.desired--
				}
			}
		}
	}
	fmt.Fprint(w, element(action+"Response", element(action+"Result", body)))
}

func (s *stub) describe(form url.Values) string {
	asked := members(form, "AutoScalingGroupNames.member.%d")
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.groups)), func(name string) bool {
		return len(asked) > 0 && !slices.Contains(asked, name) || !s.groups[name].passes(form) || name < form.Get("NextToken")
	})
	var page, next string
	limit, _ := strconv.Atoi(form.Get("MaxRecords"))
	limit = min(max(limit, 50), 100)
	if len(names) > limit {
		names, next = names[:limit], element("NextToken", names[limit])
	}
	for _, name := range names {
		page += s.groups[name].describe(name, form.Get("IncludeInstances") != "false")
	}
	return element("AutoScalingGroups", page) + next
}

func (g *asg) passes(form url.Values) bool {
	values := members(form, "Filters.member.%d.Values.member.1")
	for i, filter := range members(form, "Filters.member.%d.Name") {
		_, has := g.tags[values[i]]
		if key, byValue := strings.CutPrefix(filter, "tag:"); byValue && g.tags[key] != values[i] || !byValue && !has {
			return false
		}
	}
	return true
}

func (g *asg) describe(name string, withInstances bool) string {
	var tags, instances string
	for key, value := range g.tags {
		tags += element("member", element("Key", html.EscapeString(key)), element("Value", html.EscapeString(value)))
	}
	for _, id := range slices.Sorted(maps.Keys(g.instances)) {
		if withInstances {
			instances += element("member", element("InstanceId", id), element("AvailabilityZone", cmp.Or(g.zoneOf[id], zone)), element("LifecycleState", g.instances[id]),
				cmp.Or(g.launched[id], element("InstanceType", g.instanceType)))
		}
	}
	return element("member", element("AutoScalingGroupName", html.EscapeString(name)), element("AvailabilityZones", element("member", zone), element("member", otherZone)),
		element("MinSize", g.min), element("MaxSize", g.max), element("DesiredCapacity", g.desired),
		element("Tags", tags), element("Instances", instances), g.xml)
}

func (g *asg) suspend(process string) {
	g.xml += element("SuspendedProcesses", element("member", element("ProcessName", process)))
}

// record adds an activity that starts now.
func (g *asg) record(status, description, message string) {
	g.activities = slices.Insert(g.activities, 0, element("member",
		element("ActivityId", len(g.activities)), element("StartTime", time.Now().UTC().Format(time.RFC3339Nano)),
		element("StatusCode", status), element("Description", description), element("StatusMessage", message)))
}

func element(name string, content ...any) string {
	return "<" + name + ">" + fmt.Sprint(content...) + "</" + name + ">"
}

func members(form url.Values, pattern string) (values []string) {
	for i := 1; form.Has(fmt.Sprintf(pattern, i)); i++ {
		values = append(values, form.Get(fmt.Sprintf(pattern, i)))
	}
	return values
}

// failWith answers with an error, in the form of the service that was called.
func failWith(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Amzn-Requestid", time.Now().String())
		w.WriteHeader(status)
		fault, id := element("Error", element("Code", code), element("Message", "no")), element("RequestId", time.Now())
		switch {
		case r.Form.Has("Path"), r.Header.Get("X-Amz-Target") != "":
			_ = json.NewEncoder(w).Encode(map[string]string{"__type": code, "message": "no"})
		case r.Form.Get("Version") == "2011-01-01":
			fmt.Fprint(w, element("ErrorResponse", fault, id))
		default:
			fmt.Fprint(w, element("Response", element("Errors", fault), id))
		}
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// edit changes the stub between calls.
func (s *stub) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *stub) fail(action string, fault http.HandlerFunc) {
	s.edit(func() { s.faults[action] = fault })
}

// calls returns the requests for an action, or all of them for "".
func (s *stub) calls(action string) []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return action != "" && r.action != action })
}

func (s *stub) writes() int {
	return len(s.calls("SetDesiredCapacity")) + len(s.calls("TerminateInstanceInAutoScalingGroup"))
}
