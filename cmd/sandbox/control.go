package main

import (
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

// Control is what a running sandbox does for other commands. net/rpc calls only exported methods of exported types.
type Control struct {
	cloud *simaws.Cloud
	stop  func()
}

// Ping answers once the sandbox is up.
func (c *Control) Ping(bool, *string) error { return nil }

// Stop begins to remove the sandbox.
func (c *Control) Stop(bool, *string) error {
	c.stop()
	return nil
}
