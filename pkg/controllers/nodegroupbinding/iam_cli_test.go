//go:build awscli

package nodegroupbinding_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
)

func TestCLIScriptMakesAPolicyForAClusterAsToolsBuildIt(t *testing.T) {
	w, image := builtByTools(t)
	w.addGroup(aws.GroupOptions{Name: "foreign", Size: 1, Foreign: true, Role: "ForeignRole"})
	w.await(name, v1alpha1.NodeGroupAccessDenied)

	// In this environment the CLI can find nothing but the simulator.
	script, stderr := exec.CommandContext(w.ctx, root+"/examples/nodegroup/iam-policy.sh", "sandbox"), &strings.Builder{}
	script.Env = append(w.cloud.AdminEnvironment(), "PATH="+os.Getenv("PATH"), "HOME="+os.DevNull, "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	script.Stderr = stderr
	policy, err := script.Output()
	w.Expect(err).NotTo(HaveOccurred(), stderr.String())
	w.Expect(string(policy)).NotTo(Or(ContainSubstring("ForeignRole"), ContainSubstring(w.template("foreign").ID), ContainSubstring("${")))

	w.Expect(w.cloud.IAM.Enforce(iam.KarpenterPolicy, string(policy))).To(Succeed())
	for _, group := range []string{name, "tools", "custom", "typed", "plain"} {
		w.awaitRest(group, v1alpha1.NodeGroupUpToDate)
		w.Expect(w.runs(group)).To(HaveEach(image))
	}
}
