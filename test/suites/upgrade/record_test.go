package upgrade_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

// recordVariable names the built checkout of a release. The recording takes the name of that directory.
const recordVariable = "UPGRADE_RECORD"

var _ = Describe("Recording", func() {
	checkout := os.Getenv(recordVariable)
	if checkout == "" {
		return
	}
	It("leaves each kind in mid-flight under the released controller", func() {
		env = environment.Start(sandbox.Options{Binary: filepath.Join(checkout, "bin", "controller"), Env: settings, WithoutChart: true, ControllerStopped: true})
		Expect(env.Helm("install", "karpenter-lifecycle", filepath.Join(checkout, "charts", "karpenter-lifecycle"), "--namespace", objects.Namespace)).To(ContainSubstring("deployed"))
		env.StartController()
		startSoak()
		startCordons()
		startSleep()
		startRoll()
		env.StopController()

		dir := filepath.Join("testdata", filepath.Base(checkout))
		Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, objectsFile), storedObjects(), 0o644)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, accountFile), lo.Must(yaml.Marshal(describeAccount())), 0o644)).To(Succeed())
	})
})

// startSoak leaves five releases: previous, stable, rejected, candidate and waiting.
func startSoak() {
	publish := func(options aws.ReleaseOptions) string { return lo.Must(env.AWS.Publish(options)).Version }
	class := objects.NodeClass(soaking)
	// The nodes come after this request, so only the record of when it was seen keeps it from replacing them.
	class.Annotations = map[string]string{apis.DriftRequestedAnnotationKey: "true"}
	Eventually(env.Client.Create).WithArguments(env.Context, &v1alpha1.AMIPolicy{
		ObjectMeta: named(soaking), Spec: v1alpha1.AMIPolicySpec{NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels}},
	}).Should(Succeed())
	env.ExpectApplied(class)
	Eventually(rollout).Should(HaveField("Reason", v1alpha1.RolloutUpToDate))
	publish(aws.ReleaseOptions{})
	Eventually(rollout).Should(HaveField("Previous", HaveLen(1)))
	env.EventuallyExpectCondition(class, "Ready", metav1.ConditionTrue, "")

	stage := objects.StaticNodePool(canary, class, 1)
	env.ExpectApplied(objects.StaticNodePool(soaking, class, 1), stage)
	env.EventuallyExpectNodes(nil, 2)
	editAMIPolicy(func(spec *v1alpha1.AMIPolicySpec) {
		spec.Stages = []v1alpha1.Stage{{Name: canary, Soak: "1h", NodePoolSelector: metav1.LabelSelector{MatchLabels: stage.Labels}}}
		spec.Health = v1alpha1.ReleaseHealth{JoinTimeout: "3s", MaxFailedNodes: 1}
	})
	Eventually(rollout).Should(HaveField("Stable.Proven", true))
	publish(aws.ReleaseOptions{Broken: true})
	Eventually(rollout).Should(HaveField("Rejected", ConsistOf(HaveField("Reason", v1alpha1.RejectionUnhealthy))))

	editAMIPolicy(func(spec *v1alpha1.AMIPolicySpec) { spec.Health.JoinTimeout = "10m" })
	candidate := publish(aws.ReleaseOptions{})
	Eventually(rollout).Should(And(HaveField("Reason", v1alpha1.RolloutSoaking), HaveField("Candidate.Name", candidate)))
	Eventually(env.NodeClaims).WithArguments(inPool(canary)).Should(HaveLen(1))
	publish(aws.ReleaseOptions{})
	Eventually(rollout).Should(HaveField("Waiting", HaveLen(1)))
}

func pinnedClass(name string) *awsv1.EC2NodeClass {
	class := objects.NodeClass(name)
	class.Spec.AMISelectorTerms[0].Alias = "al2023@" + env.AWS.Releases(aws.AL2023)[0].Version
	env.ExpectApplied(class)
	env.EventuallyExpectCondition(class, "Ready", metav1.ConditionTrue, "")
	return class
}

func startCordons() {
	pool := objects.StaticNodePool(cordoned, pinnedClass(cordoned), 2)
	env.ExpectApplied(pool, jobs(), &v1alpha1.DriftPolicy{ObjectMeta: named(cordoned), Spec: v1alpha1.DriftPolicySpec{
		NodePoolSelector: metav1.LabelSelector{MatchLabels: pool.Labels}, Cordon: &v1alpha1.DriftCordon{MaxNodes: new(intstr.FromInt32(2))},
	}})
	env.EventuallyExpectReady(jobs())
	env.ExpectAnnotated(&env.EventuallyExpectNodes(inPool(cordoned), 2)[0], apis.DriftRequestedAnnotationKey, "true")
	env.ExpectAnnotated(&env.NodeClaims(inPool(cordoned))[0], apis.DriftRequestedAnnotationKey, "true")
	env.ExpectAnnotated(pool, apis.DriftRequestedAnnotationKey, "true")
	Eventually(driftCounts).Should(Equal(v1alpha1.DriftCounts{Drifted: 2, Blocked: 2, Cordoned: 2}))
}

func startSleep() {
	createGroup(asleep)
	pool := objects.StaticNodePool(asleep, pinnedClass(asleep), 1)
	env.ExpectApplied(pool)
	env.EventuallyExpectNodes(inPool(asleep), 1)
	env.EventuallyExpectNodes(groupfixture.Marks(asleep), groupSize)
	env.ExpectApplied(&v1alpha1.TurndownSchedule{ObjectMeta: named(asleep), Spec: v1alpha1.TurndownScheduleSpec{
		Sleep: "0 20 * * *", Wake: "0 5 * * *", NodePoolSelector: &metav1.LabelSelector{MatchLabels: pool.Labels},
		NodeGroupSelector: v1alpha1.NodeGroupSelector{AutoScalingGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: asleep}}},
		Override:          overrideTo(v1alpha1.TurndownStateAsleep),
	}})
	Eventually(schedule).Should(HaveField("Status.State", v1alpha1.TurndownStateAsleep))
}

func overrideTo(state v1alpha1.TurndownState) *v1alpha1.TurndownOverride {
	return &v1alpha1.TurndownOverride{State: state, Until: v1alpha1.Time(time.Now().Add(8 * time.Hour).UTC().Format(time.RFC3339))}
}

func startRoll() {
	createGroup(rolling)
	class, binding := pinnedClass(rolling), groupfixture.Binding(rolling)
	binding.Spec.Replace.JoinTimeout = "1h"
	env.ExpectApplied(binding, service(), objects.PDB(service(), 1))
	env.EventuallyExpectReady(service())
	Eventually(boundGroup).Should(HaveField("Reason", v1alpha1.NodeGroupUpToDate))
	holdRoll()
	env.ExpectPatched(class, func() { class.Spec.AMISelectorTerms[0].Alias = "al2023@" + env.AWS.Releases(aws.AL2023)[1].Version })
	Eventually(boundGroup).Should(HaveField("Reason", v1alpha1.NodeGroupAwaitingNode))
}

// storedObjects has owners before what they own. It passes through none of the present types.
func storedObjects() []byte {
	var list unstructured.UnstructuredList
	Expect(list.UnmarshalJSON([]byte(lo.Must(env.Kubectl("get", "--output", "json",
		"ec2nodeclasses,nodepools,nodeclaims,nodes,amipolicies,driftpolicies,nodegroupbindings,turndownschedules"))))).To(Succeed())
	var manifest []byte
	for _, object := range list.Items {
		object.SetResourceVersion("")
		manifest = slices.Concat(manifest, []byte("---\n"), lo.Must(yaml.Marshal(object.Object)))
	}
	return manifest
}

func describeAccount() account {
	a := account{RecordedAt: time.Now().UTC(), Network: network(), RefreshID: boundGroup().Roll.ID}
	for _, r := range env.AWS.Releases(aws.AL2023) {
		a.KubernetesVersion = r.KubernetesVersion
		a.Releases = append(a.Releases, release{Version: r.Version, Created: r.CreationTime.UTC(), Broken: r.Images[aws.Standard].Broken, ImageIDs: imageIDs(r)})
	}
	for _, i := range env.AWS.Instances() {
		if i.Group != "" || i.Running() {
			a.Instances = append(a.Instances, instance{
				ID: i.ID, NodeName: i.PrivateDNSName, Type: i.Type.Name, ImageID: i.ImageID, SubnetID: i.SubnetID, Group: i.Group, Tags: i.Tags,
			})
		}
	}
	for _, c := range env.AWS.Calls().Writes().Succeeded() {
		if c.Service == "autoscaling" || c.Operation == "CreateLaunchTemplateVersion" {
			a.GroupCalls = append(a.GroupCalls, call{Service: c.Service, Operation: c.Operation, Input: lo.Must(json.Marshal(c.Input))})
		}
	}
	return a
}
