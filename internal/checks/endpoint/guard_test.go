package endpoint

import (
	"context"
	"net"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
)

// No connection is made: the guard is given the address alone.
func TestGuard(t *testing.T) {
	g := NewWithT(t)
	for _, host := range []string{
		"169.254.169.254", "169.254.170.23", "::ffff:169.254.169.254", "::169.254.169.254", "64:ff9b::a9fe:a9fe",
		"fe80::1", "fe80::1%eth0", "ff02::1", "fd00:ec2::254", "fd00:ec2::23", "fd00:ec2::254%eth0", "not-an-address",
	} {
		g.Expect(guard("tcp", net.JoinHostPort(host, "80"), nil)).To(MatchError(errLinkLocal), host)
	}
	for _, host := range []string{"10.100.0.10", "127.0.0.1", "::1", "::ffff:10.0.0.1", "64:ff9b::c000:201", "fd12:3456::a", "169.255.0.1"} {
		g.Expect(guard("tcp", net.JoinHostPort(host, "80"), nil)).To(Succeed(), host)
	}
}

func TestExplainQuotesNoRequest(t *testing.T) {
	for want, cause := range map[string]error{
		"link-local": errLinkLocal, "could not be resolved": &net.DNSError{Name: "private"}, "in time": context.DeadlineExceeded, "connection failed": net.ErrClosed,
	} {
		err := &url.Error{URL: "http://private", Err: &net.OpError{Op: "dial", Err: cause}}
		NewWithT(t).Expect(Explain(err)).To(And(ContainSubstring(want), Not(ContainSubstring("private"))))
	}
}
