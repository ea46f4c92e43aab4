// Command controller is Karpenter's AWS controller with the lifecycle additions.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/version"
)

func main() {
	if slices.Contains(os.Args[1:], "--version") || slices.Contains(os.Args[1:], "-version") {
		fmt.Println(version.Get())
		return
	}
	if err := operator.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
