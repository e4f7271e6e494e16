package buffers

import "fmt"

// Fault says why the buffer keeps no room. It is nil during an outage, when the buffer's last rule stays in force.
func (b Buffer) Fault() error {
	if b.err == nil || isOutage(b.err) {
		return nil
	}
	return fmt.Errorf("CapacityBuffer %s keeps no room: %w", ruleName(b.object), b.err)
}
