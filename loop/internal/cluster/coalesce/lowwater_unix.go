//go:build unix

package coalesce

import (
	"net"
	"syscall"
)

// setLowWater sets how many bytes must have arrived to wake a reader. If that fails, the reader only wakes more often.
func setLowWater(conn *net.TCPConn, bytes int) {
	if socket, err := conn.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
	}
}
