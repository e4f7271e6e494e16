//go:build e2e

package simulation

// check is one way in which a promise is put to the test.
type check struct{ promise, claim string }

func (c check) String() string { return "check: " + c.promise + ": " + c.claim }

const (
	oneActor     = "1 (one actor)"
	boughtOnce   = "2 (nothing is bought twice)"
	oneChoice    = "3 (one choice)"
	noneStranded = "4 (no pod is stranded)"
	limitsHold   = "5 (limits hold)"
	independence = "6 (independence)"
	handover     = "7 (handover loses nothing)"
	noneInVain   = "8 (no eviction in vain)"
	atRest       = "9 (it comes to rest)"
	lowerBill    = "the rules of replacing"
	allOrNothing = "all or nothing"
	liveness     = "liveness"
)

var checks []check

func newCheck(promise, claim string) check {
	checks = append(checks, check{promise, claim})
	return check{promise, claim}
}

var (
	aloneInFlight = newCheck(oneActor, "no other change can still land")
	madeByHolder  = newCheck(oneActor, "the caller held the group's shard")

	orderIsNeeded = newCheck(boughtOnce, "the pods need every node ordered")
	deliveredOnce = newCheck(boughtOnce, "no more machines than orders")

	purchaseOrderedOnce = newCheck(boughtOnce, "a replacement's purchase is ordered once")

	bestGroupFirst = newCheck(oneChoice, "no better group had room")
	zonesStayEven  = newCheck(oneChoice, "no smaller zone had room")

	destinationStays = newCheck(noneStranded, "no move goes to a doomed node")
	roomStaysTaken   = newCheck(noneStranded, "a retired drain's pods keep their room")
	roomRemains      = newCheck(noneStranded, "the nodes that stay hold every pod")
	deletedIsEmpty   = newCheck(noneStranded, "a deleted machine runs no pod")
	noPodOnDeleted   = newCheck(noneStranded, "a deleted machine takes no pod")

	groupInBounds   = newCheck(limitsHold, "the group's")
	clusterInBounds = newCheck(limitsHold, "the cluster's")

	orderIsStarted = newCheck(independence, "a sound holder starts an order")
	shortageIsMet  = newCheck(independence, "pods that fit a sound group get an order")

	nothingForgotten = newCheck(handover, "counters, timers and back-off never go back")
	orderIsKept      = newCheck(handover, "no order is dropped without a reason")
	drainGoesOn      = newCheck(handover, "a drain never goes back, nor leaves a deletion open")
	drainIsUndone    = newCheck(handover, "a cancelled drain is stored until it is undone")

	evictedPodFits    = newCheck(noneInVain, "an evicted pod fits a node that stays")
	replacementRuns   = newCheck(noneInVain, "its replacement runs there soon")
	taintStrandsNoPod = newCheck(noneInVain, "no taint keeps a pod pending for long")
	lastHomeStays     = newCheck(noneInVain, "the only node that a pending pod fits stays")

	actionsStop        = newCheck(atRest, "purchases and evictions stop")
	drainIsNoRepeat    = newCheck(atRest, "a failed drain is not repeated")
	purchaseIsNoRepeat = newCheck(atRest, "a useless purchase is not repeated")

	replacedOnce       = newCheck(lowerBill, "no node is in two replacements")
	roomComesFirst     = newCheck(lowerBill, "no pod is evicted before all the new nodes have come")
	savesEnough        = newCheck(lowerBill, "a replacement saves minSaving")
	wobbleMovesNothing = newCheck(lowerBill, "a wobble of prices causes no replacement")
	billDoesNotRise    = newCheck(lowerBill, "the bill at rest has not risen")

	comesToRest   = newCheck(liveness, "nothing is left to do")
	nothingPanics = newCheck(liveness, "nothing panics")
)
