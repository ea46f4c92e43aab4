package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
)

// The range lies below those that kernels give to outgoing connections, which could take a port before its server does.
const (
	firstPort    = 12000
	portCount    = 20000
	portAttempts = 200
)

// FreePorts returns distinct loopback ports that nothing listens on.
func FreePorts(count int) ([]int, error) {
	var ports []int
	for range portAttempts {
		port := firstPort + rand.IntN(portCount)
		listener, err := net.Listen("tcp", Loopback(port))
		if err != nil || listener.Close() != nil || slices.Contains(ports, port) {
			continue
		}
		if ports = append(ports, port); len(ports) == count {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("finding %d free ports on loopback from %d to %d", count, firstPort, firstPort+portCount-1)
}

// Loopback is the address of a local port.
func Loopback(port int) string {
	return fmt.Sprintf("127.0.0.1:%d", port)
}
