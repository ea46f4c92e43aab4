package userdata

import (
	"testing"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const (
	marker = "## template: karpenter\n"
	// joins is the least that a template needs.
	joins = marker + "#!/bin/sh\nkubelet {{ .KubeletArgs }}\n"
)

var (
	env *environment.Environment
	// debug gives a Secret every chance to reach the log.
	debug = map[string]string{"LOG_LEVEL": "debug"}
)

func TestUserData(t *testing.T) { environment.RunSuite(t, "UserData") }

var _ = BeforeSuite(func() { env = environment.Start(sandbox.Options{Env: debug}) })

// workload is a class, a pool and an app, which have one name. Each spec has its own.
type workload struct {
	class *v1.EC2NodeClass
	pool  *karpv1.NodePool
	app   *appsv1.Deployment
}

func newWorkload(name string, class *v1.EC2NodeClass) workload {
	pool := objects.NodePool(name, class)
	return workload{class: class, pool: pool, app: objects.Deployment(name, 1, objects.InPool(pool))}
}

func custom(name, userData string) workload {
	return newWorkload(name, objects.CustomNodeClass(name, userData))
}

func (w workload) apply() workload {
	env.ExpectApplied(w.class, w.pool, w.app)
	DeferCleanup(env.ExpectDeleted, w.app, w.pool)
	return w
}

// node waits for the workload's only node.
func (w workload) node() corev1.Node {
	GinkgoHelper()
	env.EventuallyExpectReady(w.app)
	return env.EventuallyExpectNodes(objects.InPool(w.pool), 1)[0]
}

func (w workload) scale(replicas int32) {
	env.ExpectPatched(w.app, func() { w.app.Spec.Replicas = &replicas })
}

func (w workload) edit(userData string) {
	env.ExpectPatched(w.class, func() { w.class.Spec.UserData = &userData })
}

func (w workload) expectInvalid(reason string) metav1.Condition {
	GinkgoHelper()
	condition := env.EventuallyExpectCondition(w.class, v1.ConditionTypeValidationSucceeded, metav1.ConditionFalse, reason)
	env.EventuallyExpectCondition(w.class, "Ready", metav1.ConditionFalse, "")
	return condition
}

func (w workload) drifted() []karpv1.NodeClaim {
	return lo.Filter(env.NodeClaims(objects.InPool(w.pool)), func(claim karpv1.NodeClaim, _ int) bool {
		return claim.StatusConditions().Get(karpv1.ConditionTypeDrifted).IsTrue() || claim.DeletionTimestamp != nil
	})
}

func userDataOf(node corev1.Node) string {
	GinkgoHelper()
	instance, ok := env.AWS.EC2.Instance(kubelet.InstanceID(&node))
	Expect(ok).To(BeTrue())
	return string(instance.UserData)
}

// restartWith changes the controller's environment until the end of the spec.
func restartWith(variables map[string]string) error {
	env.StopController()
	env.Controller.Configure(sandbox.ControllerOptions{Env: lo.Assign(debug, variables)})
	DeferCleanup(func() {
		env.AWS.ClearFaults()
		env.Controller.Configure(sandbox.ControllerOptions{Env: debug})
		env.RestartController()
	})
	return env.Controller.Start(env.Context)
}
