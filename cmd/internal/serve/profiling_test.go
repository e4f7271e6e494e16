package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestProfilesAreServedBesideTheOtherRoutes(t *testing.T) {
	routes := withProfiles(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "other") }))
	for path, want := range map[string]string{"/debug/pprof/goroutine?debug=1": "goroutine profile", "/metrics": "other"} {
		response := httptest.NewRecorder()
		routes.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		if got := response.Body.String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %.40q, want %q", path, got, want)
		}
	}
}
