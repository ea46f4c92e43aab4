// Package rendered compares the user data that nodes get before and after an edit. No Secret is read.
package rendered

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/pmezard/go-difflib/difflib"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/preview"
)

// Compare renders one node of each launch twice. The request supplies what only a controller knows.
func Compare(ctx context.Context, launches []inspect.LaunchChange, request preview.Request) (diffs []inspect.UserDataDiff) {
	for _, launch := range launches {
		diff := compare(ctx, launch, request)
		if diff.Diff == "" && diff.Invalid == "" && len(diff.Warnings) == 0 {
			continue
		}
		// Pools differ in their labels, so only the changed lines say whether two of them change alike.
		if i := slices.IndexFunc(diffs, func(other inspect.UserDataDiff) bool { return gist(other) == gist(diff) }); i >= 0 {
			diffs[i].NodePools = append(diffs[i].NodePools, diff.NodePools...)
		} else {
			diffs = append(diffs, diff)
		}
	}
	return diffs
}

func compare(ctx context.Context, launch inspect.LaunchChange, request preview.Request) inspect.UserDataDiff {
	diff := inspect.UserDataDiff{NodeClass: launch.After.Class.Name}
	if launch.After.Pool != nil {
		diff.NodePools = []string{launch.After.Pool.Name}
	}
	// Both sides are for a node that the pool has, so that they differ by the edit alone.
	if name := launch.NodeLabels[corev1.LabelInstanceTypeStable]; lo.HasKey(instancetype.Limits, name) {
		request.InstanceType, request.CapacityType = name, launch.NodeLabels[karpv1.CapacityTypeLabelKey]
	}
	after, err := render(ctx, launch.After, request)
	if err != nil {
		diff.Invalid = err.Error()
	}
	var before preview.Result
	if launch.Before.Class != nil {
		var errBefore error
		if before, errBefore = render(ctx, launch.Before, request); errBefore == nil && err == nil {
			diff.Diff = unified(before.UserData, after.UserData)
		}
		// The edit may be to a branch of a template that this node does not take.
		if diff.Diff == "" {
			diff.Diff = unified(lo.FromPtr(launch.Before.Class.Spec.UserData), lo.FromPtr(launch.After.Class.Spec.UserData))
			diff.Source = diff.Diff != ""
		}
	}
	diff.Warnings = lo.Reject(lo.Without(after.Warnings, before.Warnings...), func(warning string, _ int) bool {
		// That the node no longer fits its pool is told with the nodes.
		return strings.HasPrefix(warning, "the requirements of NodePool")
	})
	return diff
}

func render(ctx context.Context, launch inspect.Launch, request preview.Request) (preview.Result, error) {
	objects := []metav1.Object{&awsv1.EC2NodeClass{
		TypeMeta: metav1.TypeMeta{APIVersion: "karpenter.k8s.aws/v1", Kind: "EC2NodeClass"}, ObjectMeta: metav1.ObjectMeta{Name: launch.Class.Name}, Spec: launch.Class.Spec,
	}}
	if pool := launch.Pool; pool != nil {
		objects = append(objects, &karpv1.NodePool{
			TypeMeta: metav1.TypeMeta{APIVersion: "karpenter.sh/v1", Kind: "NodePool"}, ObjectMeta: metav1.ObjectMeta{Name: pool.Name}, Spec: pool.Spec,
		})
	}
	var manifests preview.Manifests
	for _, object := range objects {
		encoded, err := json.Marshal(object)
		if err == nil {
			err = manifests.Read(bytes.NewReader(encoded))
		}
		if err != nil {
			return preview.Result{}, err
		}
	}
	return manifests.Render(ctx, request)
}

func unified(before, after string) string {
	// It fails only if its buffer does.
	return lo.Must(difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: difflib.SplitLines(before), B: difflib.SplitLines(after), Context: 3}))
}

func gist(diff inspect.UserDataDiff) string {
	changed := lo.Filter(strings.Split(diff.Diff, "\n"), func(line string, _ int) bool { return strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") })
	return fmt.Sprintf("%s %t %q %q %q", diff.NodeClass, diff.Source, diff.Invalid, diff.Warnings, changed)
}
