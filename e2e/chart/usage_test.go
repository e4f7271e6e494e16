//go:build e2e

package chart

import (
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// usedAllGrants fails the test for each permission that no replica has used, unless it is excused.
// Since a refusal fails the test too, none of the others could be taken away unnoticed.
func (r *release) usedAllGrants(all manifests, excused []string) {
	r.t.Helper()
	used := r.usedRules()
	for _, role := range all.roles(r.t) {
		for _, rule := range role.Rules {
			for _, grant := range validation.BreakdownRule(rule) {
				name := grant.Verbs[0] + " " + strings.TrimSuffix(grant.Resources[0]+"."+grant.APIGroups[0], ".")
				needed := slices.ContainsFunc(used, func(use usedRule) bool {
					covered, _ := validation.Covers([]rbacv1.PolicyRule{grant}, []rbacv1.PolicyRule{use.rule})
					return covered && (role.Namespace == "" || role.Namespace == use.namespace)
				})
				if !needed && !slices.Contains(excused, name) {
					r.t.Errorf("no replica has used its permission to %s in namespace %q", name, role.Namespace)
				}
			}
		}
	}
}

// usedRule is the least that one request needs.
type usedRule struct {
	namespace string
	rule      rbacv1.PolicyRule
}

func (r *release) usedRules() (used []usedRule) {
	r.t.Helper()
	var requests []httpRequest
	r.logs.locked(func() { requests = r.logs.requests.UnsortedList() })
	parser := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	for _, sent := range requests {
		info, err := parser.NewRequestInfo(httptest.NewRequest(sent.method, sent.url, nil))
		expect.NoError(r.t, err)
		if !info.IsResourceRequest {
			continue
		}
		verbs := []string{info.Verb}
		if info.Verb == "watch" {
			verbs = append(verbs, "list") // A watch needs a list first on a server that cannot stream one.
		}
		for _, verb := range verbs {
			used = append(used, usedRule{info.Namespace, rbacv1.PolicyRule{
				Verbs: []string{verb}, APIGroups: []string{info.APIGroup},
				Resources: []string{path.Join(info.Resource, info.Subresource)}, ResourceNames: []string{info.Name},
			}})
		}
	}
	return used
}
