package nodegroupbinding_test

import (
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

// builtByTools has groups as eksctl and terraform-aws-eks make them: a role each, and no tag on their launch templates.
func builtByTools(t *testing.T) (w *world, image string) {
	t.Helper()
	w = newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name, Size: 1, UntaggedTemplate: true, Role: "eksctl-sandbox-nodegroup-system-NodeInstanceRole-1"})
	w.addGroup(aws.GroupOptions{Name: "tools", Size: 1, UntaggedTemplate: true, Role: "tools-node-group-2026", Template: ec2.TemplateReference{Version: ec2.VersionLatest}})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "custom", Size: 1, UntaggedTemplate: true, AMIType: ekstypes.AMITypesCustom})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "typed", Size: 1, UntaggedTemplate: true})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "plain", Size: 1})
	w.bind()
	return w, w.release(aws.ReleaseOptions{}).ImageID()
}

func TestADenialGivesAWSsWordsAndTheCommandThatFixesIt(t *testing.T) {
	w, _ := builtByTools(t)
	message := w.await(name, v1alpha1.NodeGroupAccessDenied).Message
	w.Expect(message).To(And(
		ContainSubstring("launch-template/"+w.template(name).ID+" because no identity-based policy allows the ec2:CreateLaunchTemplateVersion action"),
		HaveSuffix(`aws iam put-role-policy --role-name KarpenterControllerRole --policy-name karpenter-lifecycle --policy-document "$(examples/nodegroup/iam-policy.sh sandbox)"`),
	))
	w.run(time.Minute)
	w.Expect(w.status(name).Message).To(Equal(message))
}

func TestEKSsLaunchCheckGivesTheCommandToo(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name, Size: 1, UntaggedTemplate: true})
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.Expect(w.await(name, v1alpha1.NodeGroupAccessDenied).Message).To(And(
		ContainSubstring("You are not authorized to launch instances with this launch template"), ContainSubstring("iam-policy.sh sandbox"),
	))
}
