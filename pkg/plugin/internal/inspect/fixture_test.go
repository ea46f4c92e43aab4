package inspect

import (
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/pdb"
)

// now is a Friday.
var now = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

// fixture is one pool of two healthy nodes, a and b, with a pod on a.
type fixture struct {
	*Cluster
	t     *testing.T
	class *awsv1.EC2NodeClass
	pool  *karpv1.NodePool
	claim *karpv1.NodeClaim
	node  *corev1.Node
	pod   *corev1.Pod
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, Cluster: &Cluster{Now: now}}
	f.class = &awsv1.EC2NodeClass{ObjectMeta: called("default")}
	f.class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
	f.class.Status.AMIs = []awsv1.AMI{
		{ID: "ami-1", Name: "amazon-eks-node-al2023-x86_64-standard-1.34-v20261201"},
		{ID: "ami-2", Name: "amazon-eks-node-al2023-arm64-standard-1.34-v20261201"},
	}
	f.pool = &karpv1.NodePool{ObjectMeta: called("web")}
	f.pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: "default"}
	f.pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "10%"}}
	f.NodeClasses, f.NodePools = []*awsv1.EC2NodeClass{f.class}, []*karpv1.NodePool{f.pool}
	f.claim, f.node = f.addMachine("a")
	f.addMachine("b")
	f.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "cart", Labels: map[string]string{"app": "cart"}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{NodeName: "a"},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(ago(time.Hour))},
	}
	f.Pods = []*corev1.Pod{f.pod}
	return f
}

func (f *fixture) addClaim(name string, age time.Duration) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{ObjectMeta: called("web-" + name)}
	claim.CreationTimestamp, claim.Labels = ago(age), map[string]string{karpv1.NodePoolLabelKey: "web"}
	claim.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: "default"}
	f.NodeClaims = append(f.NodeClaims, claim)
	return claim
}

func (f *fixture) addMachine(name string) (*karpv1.NodeClaim, *corev1.Node) {
	claim := f.addClaim(name, 24*time.Hour)
	claim.Status.ProviderID, claim.Status.ImageID = "aws:///zone/i-0"+name, "ami-1"
	set(claim, karpv1.ConditionTypeInitialized, metav1.ConditionTrue, "Initialized", "")
	node := &corev1.Node{ObjectMeta: called(name), Spec: corev1.NodeSpec{ProviderID: claim.Status.ProviderID}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	f.Nodes = append(f.Nodes, node)
	return claim, node
}

func (f *fixture) drift() {
	set(f.claim, karpv1.ConditionTypeDrifted, metav1.ConditionTrue, "AMIDrift", "AMIDrift")
}

func (f *fixture) exhaustBudgets(names ...string) {
	builder := fake.NewClientBuilder()
	for _, name := range names {
		builder.WithObjects(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: f.pod.Labels}},
		})
	}
	var err error
	f.DisruptionBudgets, err = pdb.NewLimits(f.t.Context(), builder.Build())
	NewWithT(f.t).Expect(err).NotTo(HaveOccurred())
}

func (f *fixture) addEvent(reason, message string, age time.Duration) {
	f.Events = append(f.Events, &corev1.Event{InvolvedObject: corev1.ObjectReference{UID: f.claim.UID}, Reason: reason, Message: message, LastTimestamp: ago(age)})
}

func called(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: ago(48 * time.Hour), Annotations: map[string]string{}}
}

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

func set(object status.Object, conditionType string, state metav1.ConditionStatus, reason, message string) {
	object.SetConditions(append(object.GetConditions(),
		status.Condition{Type: conditionType, Status: state, Reason: reason, Message: message, LastTransitionTime: ago(time.Minute)}))
}

// lines gives each finding as "Reason: message; fix".
func lines(findings []Finding) []string {
	return lo.Map(findings, func(f Finding, _ int) string { return f.Reason + ": " + f.Message + "; " + f.Fix })
}

// matchAll matches a list of lines, one pattern for each.
func matchAll(patterns []string) OmegaMatcher {
	return HaveExactElements(lo.Map(patterns, func(pattern string, _ int) OmegaMatcher { return MatchRegexp(pattern) }))
}
