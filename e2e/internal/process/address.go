package process

import (
	"net"
	"sync"
)

// handedOut keeps two processes from getting one port before the first has begun to listen.
var handedOut sync.Map

// FreeAddress returns a loopback host:port for a process to listen on.
func FreeAddress() (string, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		address := listener.Addr().String()
		if err := listener.Close(); err != nil {
			return "", err
		}
		if _, taken := handedOut.LoadOrStore(address, true); !taken {
			return address, nil
		}
	}
}
