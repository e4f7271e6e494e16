package observe

// resumePoint is where a broken watch can go on without losing an event.
//
// Objects that were written in one etcd transaction share a resourceVersion. A
// watch that breaks among them, as a slow one does in a storm, would skip the
// rest if it went on from there. So a version counts as whole only once a later
// one is seen, and the last is delivered again, which changes nothing.
type resumePoint struct {
	whole, last string
}

func (p *resumePoint) sawEvent(version string) {
	if version != p.last {
		p.whole, p.last = p.last, version
	}
}

func (p *resumePoint) sawAll(version string) { p.whole, p.last = version, version }
