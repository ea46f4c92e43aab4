// Package version reports which release this is, and which releases of upstream it links.
package version

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// release is set at link time by release builds. "go install" records the version in the build information instead.
var release string

// Info is the versions of the modules that make up a binary.
type Info struct {
	Lifecycle string `json:"lifecycle"`
	Provider  string `json:"provider"`
	Core      string `json:"core"`
}

// Get returns the versions of the running binary.
func Get() Info {
	linked := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		linked[build.Main.Path] = build.Main.Version
		for _, module := range build.Deps {
			linked[module.Path] = module.Version
		}
	}
	return Info{
		Lifecycle: cmp.Or(release, linked["github.com/karpenter-lifecycle/karpenter-lifecycle"], "unknown"),
		Provider:  cmp.Or(linked["github.com/aws/karpenter-provider-aws"], "unknown"),
		Core:      cmp.Or(linked["sigs.k8s.io/karpenter"], "unknown"),
	}
}

func (i Info) String() string {
	return fmt.Sprintf("karpenter-lifecycle %s (karpenter-provider-aws %s, karpenter %s)", i.Lifecycle, i.Provider, i.Core)
}
