package main

import (
	"fmt"
	"strings"
)

// Every query is confined to one installation.
const installation = `namespace="$namespace",job="$job"`

func series(metric string, matchers ...string) string {
	return fmt.Sprintf("%s{%s}", metric, strings.Join(append([]string{installation}, matchers...), ","))
}

func inShard(metric string) string {
	return series(metric, `shard="$shard"`)
}

// ofHolder keeps what comes from the replica that holds the shard at each moment.
func ofHolder(expr string) string {
	return fmt.Sprintf("%s and on (pod) %s", expr, inShard(heldSince))
}

func sum(expr string, by ...string) string {
	if len(by) == 0 {
		return fmt.Sprintf("sum(%s)", expr)
	}
	return fmt.Sprintf("sum by (%s) (%s)", strings.Join(by, ", "), expr)
}

// highest is for a series that two replicas may both have for a moment, during a handover.
func highest(expr string, by ...string) string {
	return "max" + strings.TrimPrefix(sum(expr, by...), "sum")
}

func rate(counter string) string { return fmt.Sprintf("rate(%s[$__rate_interval])", counter) }

func perMinute(counter string) string { return "60 * " + rate(counter) }

func inLastHour(counter string) string { return fmt.Sprintf("increase(%s[1h])", counter) }

func quantile(q float64, bucketRates string, by ...string) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", q, sum(bucketRates, append(by, "le")...))
}

const heldSince = "shardscaler_shard_held_since_timestamp_seconds"

// handovers counts in the shown range. No counter could: a shard's series start afresh with each holder.
func handovers(since string) string {
	return fmt.Sprintf("changes(%s[$__range:$__interval])", highest(since, "shard"))
}

// timeLeft is zero for a forecast that has passed.
func timeLeft(forecast string) string {
	return fmt.Sprintf("clamp_min(%s - time(), 0)", highest(forecast, "shard"))
}
