//go:build !unix

package coalesce

import "net"

// setLowWater does nothing where sockets have no such mark.
func setLowWater(*net.TCPConn, int) {}
