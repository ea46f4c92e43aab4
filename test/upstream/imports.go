//go:build tools

package main

// This keeps what upstream's suites import in go.mod.
import _ "sigs.k8s.io/karpenter/test/pkg/environment/common"
