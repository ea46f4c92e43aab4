package symptom_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

var start = time.Date(2027, 3, 12, 12, 0, 0, 0, time.UTC)

func newPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "app", Image: "web:1"}}},
	}
}

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	found, _ := lo.Find(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	return found
}

// summary is the phase, the state and restarts of the first container to run, and whether the pod is Ready.
func summary(pod *corev1.Pod) string {
	c, state := append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...)[0], "Running"
	if c.State.Waiting != nil {
		state = c.State.Waiting.Reason
	} else if c.State.Terminated != nil {
		state = c.State.Terminated.Reason
	}
	return fmt.Sprintf("%s %s %d %s", pod.Status.Phase, state, c.RestartCount, condition(pod, corev1.PodReady).Status)
}

// watch advances a pod each second for half a minute, and lists each change.
func watch(pod *corev1.Pod, rule symptom.Rule) (last *corev1.Pod, changes []string) {
	var seen string
	for second := 0; second < 30 && pod.Status.Phase != corev1.PodFailed; second++ {
		pod = symptom.Advance(pod, []symptom.Rule{rule}, true, start.Add(time.Duration(second)*time.Second))
		if now := summary(pod); now != seen {
			seen, changes = now, append(changes, fmt.Sprintf("%ds %s", second, now))
		}
	}
	return pod, changes
}

func TestSymptoms(t *testing.T) {
	withInit := func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{{Name: "setup"}} }
	for name, test := range map[string]struct {
		rule symptom.Rule
		edit func(*corev1.Pod)
		want []string
	}{
		"crash": {rule: symptom.Rule{Pods: symptom.Crash}, want: []string{
			"0s Running Error 0 False", "1s Running Error 1 False", "2s Running CrashLoopBackOff 1 False", "11s Running Error 2 False", "12s Running CrashLoopBackOff 2 False",
		}},
		"late and flapping": {rule: symptom.Rule{Pods: symptom.OOM, After: 10 * time.Second, RunsFor: 5 * time.Second}, want: []string{
			"0s Running Running 0 True", "10s Running OOMKilled 0 False", "11s Running Running 1 True", "16s Running OOMKilled 1 False",
			"17s Running CrashLoopBackOff 1 False", "26s Running Running 2 True",
		}},
		"start error": {rule: symptom.Rule{Pods: symptom.StartError}, want: []string{
			"0s Running RunContainerError 0 False", "1s Running RunContainerError 1 False", "2s Running CrashLoopBackOff 1 False",
			"11s Running RunContainerError 2 False", "12s Running CrashLoopBackOff 2 False",
		}},
		"init": {symptom.Rule{Pods: symptom.InitCrash}, withInit, []string{
			"0s Pending Error 0 False", "1s Pending Error 1 False", "2s Pending CrashLoopBackOff 1 False", "11s Pending Error 2 False", "12s Pending CrashLoopBackOff 2 False",
		}},
		"job": {symptom.Rule{Pods: symptom.JobFailure}, func(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever }, []string{"0s Failed Error 0 False"}},
		"slow": {symptom.Rule{Pods: symptom.SlowStart}, func(pod *corev1.Pod) {
			pod.Spec.Containers[0].StartupProbe = &corev1.Probe{PeriodSeconds: 5, FailureThreshold: 4}
		}, []string{"0s Running Running 0 False", "15s Running Running 0 True"}},
		"evicted":              {rule: symptom.Rule{Pods: symptom.Evicted}, want: []string{"0s Running Running 0 True", "10s Failed Error 0 False"}},
		"unready":              {rule: symptom.Rule{Pods: symptom.Unready}, want: []string{"0s Running Running 0 False"}},
		"no network":           {rule: symptom.Rule{Pods: symptom.NoNetwork}, want: []string{"0s Pending ContainerCreating 0 False"}},
		"no network with init": {symptom.Rule{Pods: symptom.NoNetwork}, withInit, []string{"0s Pending PodInitializing 0 False"}},
		"create error":         {rule: symptom.Rule{Pods: symptom.CreateError}, want: []string{"0s Pending CreateContainerError 0 False"}},
		"image":                {rule: symptom.Rule{Pods: symptom.ImagePull}, want: []string{"0s Pending ImagePullBackOff 0 False"}},
		"config":               {rule: symptom.Rule{Pods: symptom.ConfigError}, want: []string{"0s Pending CreateContainerConfigError 0 False"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, pod := NewWithT(t), newPod()
			if test.edit != nil {
				test.edit(pod)
			}
			pod, changes := watch(pod, test.rule)
			g.Expect(changes).To(Equal(test.want))
			failed := pod.Status.Phase == corev1.PodFailed
			sandbox := lo.Ternary(failed || test.rule.Pods == symptom.NoNetwork, corev1.ConditionFalse, corev1.ConditionTrue)
			g.Expect(condition(pod, corev1.PodReadyToStartContainers).Status).To(Equal(sandbox))
			if !failed {
				healed := symptom.Advance(pod, nil, true, start.Add(time.Minute))
				g.Expect(summary(healed)).To(MatchRegexp(`^Running (Running|Completed) \d True$`))
				g.Expect(symptom.Advance(healed, nil, true, start.Add(time.Hour))).To(Equal(healed))
			}
		})
	}
}

func TestACrashLoopKeepsItsHistory(t *testing.T) {
	g := NewWithT(t)
	pod, _ := watch(newPod(), symptom.Rule{Pods: symptom.OOM, After: 5 * time.Second})
	g.Expect(condition(pod, corev1.PodReady).LastTransitionTime.Time).To(Equal(start.Add(5 * time.Second)))
	g.Expect(pod.Status.ContainerStatuses[0].LastTerminationState.Terminated).To(And(HaveField("Reason", "OOMKilled"), HaveField("ExitCode", int32(137))))
	g.Expect(pod.Status.ContainerStatuses[0].State.Waiting.Message).To(HavePrefix("back-off 20s restarting failed container=app"))
}

func TestMatching(t *testing.T) {
	g, node := NewWithT(t), symptom.Node{Name: "a", ImageID: "ami-1", UserData: []byte("x=1")}
	matches := func(rule symptom.Rule) bool {
		rule.Pods = lo.CoalesceOrEmpty(rule.Pods, symptom.Crash)
		return rule.MatchesNode(node) && rule.MatchesPod(newPod())
	}
	g.Expect(matches(symptom.Rule{})).To(BeTrue())
	g.Expect(matches(symptom.Rule{ImageIDs: []string{"ami-1"}, UserData: "x=", NodeName: "a", Namespace: "shop", Labels: newPod().Labels, ContainerImage: "web"})).To(BeTrue())
	for _, rule := range []symptom.Rule{
		{ImageIDs: []string{"ami-2"}}, {UserData: "y"}, {NodeName: "b"}, {Namespace: "bank"}, {Labels: map[string]string{"app": "db"}},
		{ContainerImage: "web:2"}, {Pods: symptom.JobFailure}, {Pods: symptom.InitCrash},
	} {
		g.Expect(matches(rule)).To(BeFalse(), "%+v", rule)
	}
}

func TestInvalidRules(t *testing.T) {
	for want, rule := range map[string]symptom.Rule{
		"has no effect":       {},
		"there is no symptom": {Pods: "cough"},
		"cannot be delayed":   {Pods: symptom.NoNetwork, After: time.Second},
		"write True or False": {Conditions: map[corev1.NodeConditionType]corev1.ConditionStatus{"KernelReady": "no"}},
	} {
		NewWithT(t).Expect(rule.Validate()).To(MatchError(ContainSubstring(want)))
	}
}
