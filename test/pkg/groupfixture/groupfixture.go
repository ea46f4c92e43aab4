// Package groupfixture is what the tests, the benchmarks and the demo of node groups share.
package groupfixture

import (
	"fmt"
	"os"
	"path/filepath"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
)

// Binding binds the Auto Scaling groups and managed node groups that have the tag binding=NAME to the class NAME.
func Binding(name string) *v1alpha1.NodeGroupBinding {
	terms := func() []v1alpha1.NodeGroupSelectorTerm { return []v1alpha1.NodeGroupSelectorTerm{{Tags: Marks(name)}} }
	return &v1alpha1.NodeGroupBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.NodeGroupBindingSpec{
			NodeClassRef:      v1alpha1.NameReference{Name: name},
			NodeGroupSelector: v1alpha1.NodeGroupSelector{AutoScalingGroupSelectorTerms: terms(), ManagedNodeGroupSelectorTerms: terms()},
		},
	}
}

// Marks are the tags that Binding selects. They serve as node labels too.
func Marks(name string) map[string]string {
	return map[string]string{"binding": name}
}

// Enforce limits the controller to stock Karpenter's IAM policy and ours as it ships, with further documents if any.
// Root is the checkout's directory.
func Enforce(cloud *aws.Cloud, root string, further ...string) error {
	template, err := os.ReadFile(filepath.Join(root, "examples", "nodegroup", "iam-policy.json"))
	if err != nil {
		return fmt.Errorf("reading the IAM policy, %w", err)
	}
	variables := map[string]string{
		"AWS_PARTITION": "aws", "AWS_REGION": aws.Region, "AWS_ACCOUNT_ID": aws.AccountID, "CLUSTER_NAME": "sandbox", "NODE_ROLE_NAME": aws.GroupRole,
	}
	ours := os.Expand(string(template), func(name string) string { return variables[name] })
	return cloud.IAM.Enforce(append([]string{iam.KarpenterPolicy, ours}, further...)...)
}

// Deny is a policy document that takes one action away.
func Deny(action string) string {
	return fmt.Sprintf(`{"Statement": {"Effect": "Deny", "Action": %q, "Resource": "*"}}`, action)
}

// Group returns an Auto Scaling group as it is now, or the one behind a managed node group.
func Group(cloud *aws.Cloud, name string) autoscaling.Group {
	if managed, ok := cloud.EKS.NodeGroup(name); ok {
		name = managed.Group
	}
	group, _ := cloud.AutoScaling.Group(name)
	return group
}

// Launches returns the image that a group would launch now.
func Launches(cloud *aws.Cloud, name string) string {
	_, version, _ := cloud.EC2.Resolve(Group(cloud, name).Template)
	return version.ImageID()
}

// Runs returns the image of each of a group's instances, whatever its state.
func Runs(cloud *aws.Cloud, name string) []string {
	return lo.Map(Group(cloud, name).Members, func(m autoscaling.Member, _ int) string { return m.ImageID })
}

// Members returns the ID of each of a group's instances, whatever its state.
func Members(cloud *aws.Cloud, name string) []string {
	return lo.Map(Group(cloud, name).Members, func(m autoscaling.Member, _ int) string { return m.ID })
}

// Hooks returns the names of a group's lifecycle hooks.
func Hooks(cloud *aws.Cloud, name string) []string {
	return lo.Map(Group(cloud, name).Hooks, func(h astypes.LifecycleHook, _ int) string { return lo.FromPtr(h.LifecycleHookName) })
}

// Refreshes returns the status of each of a group's instance refreshes, newest first.
func Refreshes(cloud *aws.Cloud, name string) []string {
	return lo.Map(Group(cloud, name).Refreshes, func(r astypes.InstanceRefresh, _ int) string { return string(r.Status) })
}
