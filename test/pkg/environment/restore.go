package environment

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// Recreate deletes an object, waits until it is gone, and creates it from its spec and labels, as kubectl replace --force does.
func (env *Environment) Recreate(object client.Object) {
	ctx, cancel := context.WithTimeout(env.Context, suiteTimeout)
	defer cancel()
	env.succeed(cluster.Recreate(ctx, env.Client, object))
}

// RestoreWithoutStatus removes an object without running its finalizers, and brings it back with a new UID and no status.
func (env *Environment) RestoreWithoutStatus(object client.Object) {
	ctx, cancel := context.WithTimeout(env.Context, suiteTimeout)
	defer cancel()
	env.succeed(cluster.RestoreWithoutStatus(ctx, env.Client, object))
}
