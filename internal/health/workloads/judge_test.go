package workloads

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func summary(v Verdict) string {
	var parts []string
	for _, failure := range v.Failed {
		parts = append(parts, string(failure.Symptom))
	}
	if len(v.Suspects) > 0 {
		parts = append(parts, "suspect")
	}
	if len(v.Starting) > 0 {
		parts = append(parts, "starting")
	}
	for _, u := range v.Unjudged {
		parts = append(parts, map[UnjudgedReason]string{NoHealthyPod: "no healthy pod", MissingInput: "missing input"}[u.Reason])
	}
	return strings.Join(slices.Compact(parts), ", ")
}

var oom = crashing("OOMKilled", 6*m)

func TestOnePodOnTrialBesideHealthyStablePods(t *testing.T) {
	startupProbe := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].StartupProbe = &corev1.Probe{FailureThreshold: 60, PeriodSeconds: 10}
	}
	delay := func(pod *corev1.Pod) { pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{InitialDelaySeconds: 600} }
	gate := both(has(corev1.ContainersReady), func(pod *corev1.Pod) { pod.Spec.ReadinessGates = make([]corev1.PodReadinessGate, 1) })
	optOut := map[string]string{apis.IgnoreHealthAnnotationKey: "true"}
	for name, c := range map[string]struct {
		pod  change
		want string
	}{
		"healthy":                      {aged(m), ""},
		"killed for memory":            {oom, "OOMKilled"},
		"crashing":                     {crashing("Error", 5*m), "Crashing"},
		"crashing, not for long":       {crashing("Error", 4*m), "suspect"},
		"runtime cannot start it":      {crashing("StartError", 6*m), "CannotStart"},
		"runtime cannot create it":     {both(neverReady(6*m), waiting("CreateContainerError")), "CannotStart"},
		"no sandbox":                   {both(neverReady(6*m), waiting("ContainerCreating")), "CannotStart"},
		"never Ready":                  {neverReady(5 * m), "Unready"},
		"no longer Ready":              {unready(5 * m), "Unready"},
		"just went unready":            {unready(time.Second), "suspect"},
		"just created":                 {neverReady(m), "starting"},
		"late to start":                {neverReady(3 * m), "suspect"},
		"one restart":                  {restarted(1, "OOMKilled", 6*m, m), ""},
		"two restarts":                 {restarted(2, "OOMKilled", 6*m, m), "suspect"},
		"killed every six minutes":     {restarted(3, "OOMKilled", 6*m, m), "OOMKilled"},
		"restarts hours apart":         {restarted(9, "Error", 3*time.Hour, m), ""},
		"crashed at first, then ran":   {both(aged(6*m), restarted(3, "Error", time.Second, 5*m)), ""},
		"looped while nobody looked":   {both(aged(40*m), restarted(11, "Error", 30*time.Second, 5*time.Second)), "Crashing"},
		"within its startup probe":     {both(neverReady(9*m), startupProbe), "starting"},
		"past its startup probe":       {both(neverReady(15*m), startupProbe), "Unready"},
		"crashing in its probe":        {both(oom, startupProbe), "OOMKilled"},
		"within its readiness delay":   {both(neverReady(9*m), delay), "starting"},
		"long init container":          {both(neverReady(12*m), asInit(nil)), "starting"},
		"endless init container":       {both(neverReady(20*m), asInit(nil)), "CannotStart"},
		"crashing init container":      {both(crashing("Error", 6*m), asInit(nil)), "Crashing"},
		"crashing sidecar":             {both(oom, asInit(new(corev1.ContainerRestartPolicyAlways))), "OOMKilled"},
		"long pull":                    {both(neverReady(9*m), waiting("ContainerCreating"), has(corev1.PodReadyToStartContainers)), "starting"},
		"waiting for a gate":           {both(neverReady(9*m), gate), "starting"},
		"gate never opens":             {both(neverReady(20*m), gate), "Unready"},
		"missing image":                {both(neverReady(9*m), waiting("ImagePullBackOff")), "missing input"},
		"missing ConfigMap for env":    {both(neverReady(9*m), waiting("CreateContainerConfigError")), "missing input"},
		"missing ConfigMap for volume": {unmounted, "missing input"},
		"evicted once":                 {endedBy("Evicted", 6*m), ""},
		"runs to completion":           {both(oom, func(pod *corev1.Pod) { pod.Spec.RestartPolicy = "OnFailure" }), ""},
		"terminating":                  {both(oom, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(ago(0)) }), ""},
		"opted out by annotation":      {both(oom, func(pod *corev1.Pod) { pod.Annotations = optOut }), ""},
		"opted out by label":           {both(oom, func(pod *corev1.Pod) { pod.Labels = optOut }), ""},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Judge(v1alpha1.WorkloadMemory{}, defaults, observe(pods(1, "trial", c.pod), pods(3, "stable")), now)
			NewWithT(t).Expect(summary(verdict)).To(Equal(c.want))
		})
	}
}

var unmounted = both(neverReady(9*m), waiting("ContainerCreating"), func(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}}
})

func TestComparisons(t *testing.T) {
	type lists = [][]corev1.Pod
	well, next, cart := pods(1, "stable"), of("checkout", "def"), of("cart", "abc")
	slow := pods(1, "stable", readiness("True", 24*time.Hour-7*m))
	thrice := func(reason string) lists {
		return lists{well, pods(1, "trial", endedBy(reason, 9*m)), pods(1, "trial", endedBy(reason, 5*m)), pods(1, "trial", endedBy(reason, m))}
	}
	for name, c := range map[string]struct {
		before []corev1.Pod
		now    lists
		want   string
	}{
		"healthy until it moved":            {well, lists{pods(1, "trial", oom)}, "OOMKilled"},
		"failing before it moved":           {pods(1, "stable", oom), lists{pods(1, "trial", oom)}, "no healthy pod"},
		"flapping before it moved":          {pods(1, "stable", readiness("True", m)), lists{pods(1, "trial", oom)}, "no healthy pod"},
		"a new version":                     {well, lists{well, pods(2, "trial", next, oom)}, "no healthy pod"},
		"a new version, on both sides":      {well, lists{pods(2, "stable", next, oom), pods(2, "trial", next, oom)}, "no healthy pod"},
		"a new version, healthy on stable":  {well, lists{pods(1, "stable", next), pods(2, "trial", next, oom)}, "OOMKilled"},
		"only ever ran on trial":            {well, lists{pods(2, "trial", owned("DaemonSet", "gpu", nil), oom)}, "no healthy pod"},
		"a Job":                             {nil, lists{pods(2, "stable", owned("Job", "j", nil)), pods(2, "trial", owned("Job", "j", nil), oom)}, ""},
		"an outage reaches stable later":    {well, lists{pods(3, "trial", unready(6*m)), pods(2, "stable", unready(m)), pods(4, "stable")}, ""},
		"stable recovered first":            {well, lists{pods(3, "trial", unready(9*m)), pods(4, "stable", readiness("True", m)), well}, ""},
		"stable recovered long ago":         {well, lists{pods(3, "trial", unready(30*m)), pods(4, "stable", readiness("True", 20*m))}, "Unready"},
		"an outage long after the move":     {well, lists{pods(1, "trial", unready(9*m))}, "suspect"},
		"an outage soon after the move":     {well, lists{pods(1, "trial", aged(12*m), unready(6*m))}, "suspect"},
		"slow to start on stable too":       {slow, lists{pods(1, "trial", neverReady(9*m))}, "starting"},
		"slow, and never Ready":             {slow, lists{pods(1, "trial", neverReady(15*m))}, "Unready"},
		"slow, and crashing":                {slow, lists{pods(1, "trial", oom)}, "OOMKilled"},
		"a leak long after the move":        {well, lists{pods(1, "trial", restarted(3, "OOMKilled", 9*m, m))}, "OOMKilled"},
		"1 of 41 does not excuse 3 of 3":    {well, lists{pods(3, "trial", oom), pods(1, "stable", oom), pods(40, "stable")}, "OOMKilled"},
		"one bad pod among many":            {well, lists{well, pods(1, "trial", oom), pods(9, "trial")}, ""},
		"everyday failures of a fleet":      {well, lists{pods(5, "trial", oom), pods(500, "trial")}, ""},
		"one variant of several":            {well, lists{well, pods(3, "trial", oom), pods(17, "trial")}, "OOMKilled"},
		"a NotReady node":                   {well, lists{well, pods(1, "down", oom)}, ""},
		"a node that just came back":        {well, lists{well, pods(1, "back", unready(9*m))}, "suspect"},
		"a node that is being reclaimed":    {well, lists{well, pods(1, "spot", oom)}, ""},
		"other nodes are no baseline":       {nil, lists{pods(3, "other"), pods(1, "trial", oom)}, "no healthy pod"},
		"two workloads get no sandbox":      {nil, lists{well, pods(1, "stable", cart), pods(1, "trial", unmounted), pods(1, "trial", unmounted, cart)}, "CannotStart"},
		"evicted again and again":           {well, thrice("Evicted"), "Evicted"},
		"refused again and again":           {well, thrice("SysctlForbidden"), "Refused"},
		"lost races with the scheduler":     {well, thrice("OutOfcpu"), ""},
		"evicted together, and only so far": {well, lists{well, pods(3, "trial", endedBy("Evicted", 9*m))}, "suspect"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			memory, seen := Baseline(defaults, observe(c.before), now), observe(c.now...)
			verdict := Judge(memory, defaults, seen, now)
			g.Expect(summary(verdict)).To(Equal(c.want))
			g.Expect(seen).To(Equal(observe(c.now...)))
			slices.Reverse(seen.Pods)
			g.Expect(Judge(verdict.Memory, defaults, seen, now)).To(Equal(verdict), "the same pods give the same verdict and memory")
		})
	}
}

func TestEvidence(t *testing.T) {
	g := NewWithT(t)
	verdict := Judge(v1alpha1.WorkloadMemory{}, defaults, observe(pods(3, "trial", oom), pods(41, "stable"), pods(1, "spot", oom), pods(1, "trial", of("cart", "a"))), now)
	g.Expect(verdict.Failed).To(HaveLen(3))
	g.Expect(verdict.Failed[1]).To(And(HaveField("Pod", "pod-1"), HaveField("Node", "trial-1"), HaveField("Since", ago(6*m))))
	g.Expect(Describe(verdict.Failed[0], "v20261210", "v20261201")).To(Equal("3 of 3 pods of shop/checkout are OOMKilled on v20261210, and 0 of 41 on v20261201"))
	g.Expect(fmt.Sprint(verdict.FailingPods)).To(Equal("map[spot-0:[shop/pod-44] trial-0:[shop/pod-0] trial-1:[shop/pod-1] trial-2:[shop/pod-2]]"))

	moved := Judge(verdict.Memory, defaults, observe(pods(1, "trial", neverReady(6*m))), now)
	g.Expect(Describe(moved.Failed[0], "b", "a")).To(Equal("1 of 1 pod of shop/checkout is not Ready on b, and it was healthy on a until it moved"))
}

func TestWakesLeadFromStartingToAVerdict(t *testing.T) {
	g := NewWithT(t)
	seen := observe(pods(1, "trial", neverReady(0)), pods(1, "stable"))
	first := Judge(v1alpha1.WorkloadMemory{}, defaults, seen, now)
	g.Expect(first.StartingBefore(now)).To(HaveLen(1))
	g.Expect(first.StartingBefore(now.Add(-time.Second))).To(BeEmpty())
	second := Judge(first.Memory, defaults, seen, first.Wake)
	g.Expect(summary(second)).To(Equal("suspect"))
	g.Expect(second.Wake).To(Equal(now.Add(5 * m)))
	g.Expect(summary(Judge(second.Memory, defaults, seen, second.Wake))).To(Equal("Unready"))
}

func TestALoopThatIsReadyBetweenCrashesIsRememberedAcrossARestart(t *testing.T) {
	g := NewWithT(t)
	first := Judge(v1alpha1.WorkloadMemory{}, defaults, observe(pods(1, "trial", restarted(2, "Error", m, 5*m)), pods(1, "stable")), now.Add(-5*m))
	saved, err := json.Marshal(first.Memory)
	g.Expect(err).NotTo(HaveOccurred())
	var memory v1alpha1.WorkloadMemory
	g.Expect(json.Unmarshal(saved, &memory)).To(Succeed())

	seen := observe(pods(1, "trial", restarted(5, "Error", m, 0)), pods(1, "stable"))
	g.Expect(summary(Judge(v1alpha1.WorkloadMemory{}, defaults, seen, now))).To(Equal("suspect"))
	verdict := Judge(memory, defaults, seen, now)
	g.Expect(summary(verdict)).To(Equal("Crashing"))
	g.Expect(verdict.FailingPods).To(BeEmpty(), "a Ready pod is evicted as usual")
}

func TestMemoryIsBoundedAndKeepsWhatHasMoved(t *testing.T) {
	g := NewWithT(t)
	lists := [][]corev1.Pod{pods(100, "trial", oom)}
	for i := range 3000 {
		lists = append(lists, pods(1, "stable", of(fmt.Sprint("app", i), "a")))
	}
	memory := Judge(Baseline(defaults, observe(pods(1, "stable")), now), defaults, observe(lists...), now).Memory
	saved, _ := json.Marshal(memory)
	g.Expect(len(saved)).To(BeNumerically("<", 7200))
	again := Judge(memory, defaults, observe(lists...), now)
	g.Expect(again.Failed).To(HaveLen(100))
	g.Expect(again.Memory).To(Equal(memory))
}

func TestRules(t *testing.T) {
	g := NewWithT(t)
	seen := observe(pods(1, "trial", oom), pods(1, "stable"))
	for want, specs := range map[string][]v1alpha1.WorkloadHealth{
		"OOMKilled": {{}, {Mode: "Observe"}}, "suspect": {{UnreadyFor: "10m"}}, "": {{Mode: "Disabled"}, {IgnoreNamespaces: []string{"shop"}}},
	} {
		for _, spec := range specs {
			rules, err := NewRules(&spec)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(summary(Judge(v1alpha1.WorkloadMemory{}, rules, seen, now))).To(Equal(want), "%v", spec)
		}
	}
	seen.IgnoredNamespaces = sets.New("shop")
	g.Expect(summary(Judge(v1alpha1.WorkloadMemory{}, defaults, seen, now))).To(BeEmpty())
	for _, bad := range []v1alpha1.Duration{"0", "2d", "soon"} {
		_, err := NewRules(&v1alpha1.WorkloadHealth{UnreadyFor: bad})
		g.Expect(err).To(MatchError(ContainSubstring("unreadyFor")))
	}
}

func TestIdentity(t *testing.T) {
	images := shortDigest("app:1")
	for want, apply := range map[string]change{
		"{shop Deployment web 5d}":      of("web", "5d"),
		"{shop Rollout web 6e}":         owned("ReplicaSet", "web-6e", map[string]string{"rollouts-pod-template-hash": "6e"}),
		"{shop StatefulSet db db-7f}":   owned("StatefulSet", "db", map[string]string{"controller-revision-hash": "db-7f"}),
		"{shop DaemonSet cni 8a}":       owned("DaemonSet", "cni", map[string]string{"controller-revision-hash": "8a"}),
		"{shop Kafka k " + images + "}": owned("Kafka", "k", nil),
		"{shop Pod p " + images + "}":   func(pod *corev1.Pod) { pod.Name, pod.OwnerReferences = "p", nil },
		"{shop Pod proxy }":             both(owned("Node", "trial-0", nil), func(pod *corev1.Pod) { pod.Name = "proxy-trial-0" }),
	} {
		NewWithT(t).Expect(fmt.Sprint(workloadOf(&pods(1, "trial", apply)[0]))).To(Equal(want))
	}
}

func TestRecheck(t *testing.T) {
	type lists = [][]corev1.Pod
	cart, stayed := of("cart", "abc"), pods(41, "stable")
	evidence := Judge(v1alpha1.WorkloadMemory{}, defaults, observe(stayed, pods(1, "stable", cart), pods(1, "trial", oom), pods(1, "trial2", cart, oom)), now).Failed
	for name, c := range map[string]struct {
		accusers int
		after    time.Duration
		pods     lists
		want     Outcome
	}{
		"still fails":                 {1, 20 * m, lists{pods(1, "stable", oom)}, StillFailing},
		"only new pods still fail":    {1, 20 * m, lists{stayed, pods(1, "stable", oom)}, StillFailing},
		"fails, but not for long":     {1, 20 * m, lists{stayed, pods(1, "stable", crashing("Error", m))}, TooEarly},
		"recovered":                   {1, 20 * m, lists{pods(1, "stable", aged(16*m))}, Settled},
		"Ready, but not for long":     {1, 20 * m, lists{pods(1, "stable", aged(m))}, TooEarly},
		"has not moved back":          {1, 20 * m, lists{stayed, pods(1, "trial", oom)}, TooEarly},
		"needed no new pod":           {1, 20 * m, lists{stayed}, Settled},
		"gone for good":               {1, 80 * m, nil, Settled},
		"one fails and one recovered": {2, 20 * m, lists{pods(1, "stable", oom), pods(1, "stable", cart, aged(16*m))}, Settled},
		"one fails and one is gone":   {2, 20 * m, lists{pods(1, "stable", oom)}, TooEarly},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			outcome, wake := Recheck(evidence[:c.accusers], defaults, observe(c.pods...), now.Add(-c.after), now)
			g.Expect(outcome).To(Equal(c.want))
			g.Expect(wake.After(now)).To(Equal(c.want == TooEarly))
		})
	}
}
