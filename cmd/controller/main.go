// Command controller is Karpenter's AWS controller with the lifecycle additions.
package main

import (
	"fmt"
	"os"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator"
)

func main() {
	if err := operator.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
