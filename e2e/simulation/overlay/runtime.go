package main

// repeatableRuntime leaves a synctest bubble on one processor, with the collector
// off, no source of chance but its own clock. No edit moves a line, which would
// make the build cache miss for every package.
var repeatableRuntime = []edit{
	// Map order and math/rand follow the clock. A generator with a state would not do:
	// whichever seed first fills a global cache would draw more numbers than on its own.
	{"rand.go", "func rand() uint64 {", "func rand() uint64 { if b := getg().bubble; b != nil { " +
		"x := uint64(b.now) * 0x9e3779b97f4a7c15; x = (x ^ x>>32) * 0xd6e8feb86659fd93; return x ^ x>>32 }"},
	// So do the choice among a select's ready cases, and the order of timers that are due at once.
	{"select.go", "cheaprandn(uint32(norder + 1))", "randn(uint32(norder + 1))"},
	{"time.go", "t.rand = cheaprand()", "t.rand = rand32()"},
	// A select would start its timers in the order of their addresses, which decides ties among timers. A workqueue waits on two.
	{"select.go", "\t\tif c.timer != nil {\n\t\t\tblockTimerChan(c)\n\t\t}\n\t}\n",
		"\t}\n\tfor _, i := range pollorder { if c := scases[i].c; c.timer != nil {\n\t\t\tblockTimerChan(c)\n\t\t} }\n"},
	// Every process hashes alike.
	{"rand.go", "globalRand.state.Init(*seed)", "globalRand.state.Init([32]byte{1})"},
	// A context cancels its children in map order, which would depend on their addresses.
	{"alg.go", "\t\treturn h\n\t}\n\tt := tab.Type\n", "\t\treturn h\n\t}\n\tt := tab.Type; " +
		"if name := toRType(t).string(); len(name) > 9 && name[:9] == \"*context.\" { return h }\n"},
	// The runtime's own goroutines, which wake in real time, do not change the order of ours.
	{"proc.go", "if !haveSysmon && next {", "if !haveSysmon && next || gp.bubble == nil {"},
	{"proc.go", "if pp.schedtick%61 == 0 && ", "if gomaxprocs > 1 && pp.schedtick%61 == 0 && "},
	// A goroutine runs until it blocks, however slow the machine.
	{"proc.go", "func retake(now int64) uint32 {", "func retake(now int64) uint32 { if gomaxprocs == 1 { return 0 }"},
}
