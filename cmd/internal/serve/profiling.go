package serve

import (
	"net/http"
	"net/http/pprof"
)

func withProfiles(others http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", others)
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return routes
}
