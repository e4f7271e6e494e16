package commands

import (
	"strings"
	"testing"
)

func TestPlanTakesPricesWhereShardscalerNeverRan(t *testing.T) {
	const plan = "plan CLUSTER --add BATCH -o yaml --groups "
	quoted := saved(t, strings.Replace(contents(t, "GROUPS"), "0.9", `"0.5"`, 1))
	expect(t, run(t, plan+quoted, ""), "hourlyPrice: 1.5")

	typed := saved(t, strings.Replace(contents(t, "GROUPS"), "pool: large", "node.kubernetes.io/instance-type: m6i.4xlarge", 1))
	expect(t, run(t, plan+typed+" --config -", "prices: {m6i.4xlarge: 2, m6i.lrage: 1}"), "hourlyPrice: 6", "instance-type: m6i.lrage")

	const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: shardscaler-config, namespace: kube-system},
  data: {config.yaml: 'groups: [{match: large, hourlyPrice: 3}]'}}`
	expect(t, run(t, plan+"GROUPS -f -", configMap), "hourlyPrice: 9")
}

func TestExplainGroupTellsThePriceOfASnapshot(t *testing.T) {
	const stored = `{"kind":"ConfigMap","apiVersion":"v1",
"metadata":{"name":"shardscaler-prices","namespace":"kube-system","uid":"p","labels":{"shardscaler.dev/state":"true"}},
"data":{"format":"1","state.json":"{\"groups\":{\"general\":{\"hourly\":0.031}}}"}},`
	explained := func(edits ...string) string {
		var written strings.Builder
		if err := fixture(t, edits...).Write(&written); err != nil {
			t.Fatal(err)
		}
		return run(t, "explain group general -f -", written.String())
	}
	expect(t, explained("hourlyPrice", "formerPrice"), "Price: none; its relative weight is 6.00")
	expect(t, explained("hourlyPrice", "formerPrice", `"items":[`, `"items":[`+stored), "Price: 0.031 an hour, from the provider")
}
