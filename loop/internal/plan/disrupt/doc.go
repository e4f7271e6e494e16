// Package disrupt decides which nodes the cluster can do without, which of those go now, and in which order the pods
// of a running drain are evicted. It is pure: the same view and options give the same result. docs/guide/scale-down.md,
// drains.md and blue-green.md describe the behaviour.
//
// # One plan
//
// [Plan] first finds the components whose candidates are this replica's to try (divide.go, postpone.go, linker.go).
// It then runs these stages on one simulator.World. Each sees the pods that the earlier ones have placed.
//
//  1. simulateDrains (running.go) places the pods of every stored drain, and cancels our drains that cannot finish.
//  2. candidates (candidates.go) lists the nodes that pass the checks which need no simulation, best first.
//  3. placePending (pending.go) places the pending pods. neededNodes (untaint.go) finds the tainted nodes that the
//     rest of them need, and those drains are cancelled.
//  4. replace (replace.go) reserves room for the pods of every replacement, those of interrupted nodes first
//     (interrupted.go). An evacuation chooses its next wave here (evacuate.go, wave.go, retain.go). The others are taken
//     one step on (consolidation_follow.go, roll_follow.go, roll_stop.go), or end early (abandon.go). roll (roll.go,
//     roll_start.go) then starts the replacement of one due node.
//  5. findUnneeded (unneeded.go) finds the candidates that can all go together, and starts their timers.
//  6. admit (admit.go) starts drains for the nodes whose waits are over (waits.go), as far as the parallelism
//     allows (slots.go).
//  7. startProposal (consolidation_start.go) makes a consolidation of a stored proposal whose waits are over.
//
// [Decision.Apply] (commit.go) then writes the result into the stored drains, unless
// what another replica has admitted meanwhile conflicts with it (conflicts.go). [Explain] (explain.go) runs the same
// stages and keeps the reasons. [Demand] (demand.go) tells scale-up what the stored replacements need.
//
// The stages share these rules: minimums.go (group and cluster sizes), zones.go (groups whose provider
// keeps zones even), pdbs.go (PodDisruptionBudgets), budgets.go (disruption budgets), batch.go (groups that go whole),
// move.go (placing a node's pods), destinations.go (whether a pod could run elsewhere at all) and risk.go (whether the
// scheduler could strand a pod).
//
// # The search for cheaper nodes
//
// [Propose] (propose.go) runs apart from the plan, and only stores proposals. It chooses sets of nodes (partitionsearch.go),
// cuts each into steps (sequence.go), and checks a step against the model of the scheduler (replace_simulate.go).
// payoff.go says what the steps' saving counts for.
//
// # One drain
//
// [NextStep] (step.go) says which pods a running drain may evict now. It reads how far each drain has come
// (progress.go) and follows one eviction order (order.go). A plan tries that same order against the scheduler's worst
// choices (search.go) before the drain starts. [ReviewDrain] (backoff.go) backs off what failed in a drain.
// surge.go says which pods get an extra pod before their eviction, and surge_step.go how the drain waits for that.
//
// # Terms
//
// A group is held if this replica holds its shard's Lease; a plan starts drains only in held groups. A node is busy if it
// has pods to evict. A closed node keeps its pods in the World but takes no more. A pod is assured if it is certain to
// find a node wherever the scheduler puts the other moving pods (simulator.World.Assured). A consolidation is
// a replacement that is made to lower the bill. A node is due if it is expired, outdated or requested, and a group's
// roll is the replacement of its due nodes.
package disrupt
