package endpoint

import (
	"net/netip"
	"syscall"
)

const errLinkLocal = Error("the URL leads to a link-local or instance metadata address, which checks may not call; use the address of a Service")

var (
	// awsLocal holds the IPv6 addresses of EC2's instance metadata and of EKS Pod Identity, which are not link-local.
	awsLocal = netip.MustParsePrefix("fd00:ec2::/32")
	// IPv4 addresses are also written as the last four bytes of these.
	nat64, ipv4Compatible = netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("::/96")
)

// guard sees each address that is about to be dialled, after DNS, so a name cannot hide one.
func guard(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	ip := parsed.Addr().WithZone("").Unmap()
	if nat64.Contains(ip) || ipv4Compatible.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	if err != nil || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || awsLocal.Contains(ip) {
		return errLinkLocal
	}
	return nil
}
