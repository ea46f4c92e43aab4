package main

import (
	"context"
	"io"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/hack/released"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin"
)

// withAPI collects the present API, to check or record it.
func withAPI(ctx context.Context, use func(dir string, module *released.Module, names released.Names) error) error {
	names := released.Names{}
	names.AddFlags(declareFlags)
	names.AddVerbs(func(verb []string) string {
		var help strings.Builder
		// A verb whose help fails prints none, and so is reported as removed.
		plugin.Run(ctx, slices.Concat(verb, []string{"--help"}), genericiooptions.IOStreams{Out: &help, ErrOut: io.Discard})
		return help.String()
	})
	crds, err := definitions()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		names.AddKind(crd)
	}
	declared, err := constants("pkg/apis/*.go")
	if err != nil {
		return err
	}
	for _, c := range declared {
		if kind := keyKind.FindStringSubmatch(c.name); kind != nil {
			names.Add(strings.ToLower(kind[1])+" "+c.value, nil)
		}
	}
	registered, err := registeredMetrics()
	if err != nil {
		return err
	}
	for _, m := range registered {
		names.Add("metric "+m.name, released.Traits{"labels": m.labels})
	}
	module, err := released.Load(ctx, ".")
	if err != nil {
		return err
	}
	return use("hack/released", module, names)
}
