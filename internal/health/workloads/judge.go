package workloads

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Baseline notes which workloads are healthy on stable nodes. Save it before the first node moves.
func Baseline(rules Rules, seen Observation, now time.Time) v1alpha1.WorkloadMemory {
	return Judge(v1alpha1.WorkloadMemory{}, rules, seen, now).Memory
}

// Judge compares each workload's pods on trial with its pods on stable nodes, or with the memory of them.
func Judge(memory v1alpha1.WorkloadMemory, rules Rules, seen Observation, now time.Time) Verdict {
	if rules.Mode == v1alpha1.WorkloadHealthDisabled {
		return Verdict{}
	}
	j := &judge{reader: reader{now: now, unreadyFor: rules.UnreadyFor, loops: memory.CrashLoops}, byReference: map[v1alpha1.WorkloadReference]*workload{}}
	for _, pod := range seen.Pods {
		// A node that is not Ready is judged for that, and the status of its pods is stale.
		if node := seen.Nodes[pod.Spec.NodeName]; node.Side != Other && node.Ready {
			if reference, ok := identify(pod, rules, seen); ok {
				j.add(reference, pod, node)
			}
		}
	}
	j.addSandboxless()
	known := recall(memory)
	for _, w := range j.workloads {
		_, usual := known[w.fingerprint]
		_, slow := known[w.slowFingerprint]
		w.remembered, w.slow = usual || slow, w.slow || slow
		j.prepare(w)
	}
	slices.SortFunc(j.lapses, time.Time.Compare)
	for _, w := range j.workloads {
		j.decide(w)
	}
	j.Memory = v1alpha1.WorkloadMemory{Healthy: rememberHealthy(memory, j.workloads), CrashLoops: rememberLoops(j.accusing)}
	j.sort()
	return j.Verdict
}

type judge struct {
	reader
	Verdict
	workloads   []*workload
	byReference map[v1alpha1.WorkloadReference]*workload
	// sandboxless are the pods on trial that cannot start, by node.
	sandboxless map[string][]member
	// accusing are the failing pods of workloads that have a baseline.
	accusing []reading
	// lapses are when pods stopped running well, with no stable pod left to tell an outage by.
	lapses []time.Time
	// lastRecovery is when a pod on trial last became Ready again.
	lastRecovery time.Time
}

type member struct {
	reading
	of *workload
}

func (j *judge) add(reference v1alpha1.WorkloadReference, pod *corev1.Pod, node Node) {
	r := j.read(pod, node)
	if node.Side == Trial && r.state == failing && !r.ready {
		j.FailingPods = appendTo(j.FailingPods, pod.Spec.NodeName, nameOf(pod))
	}
	if node.Side == Trial {
		j.Wake = sooner(j.Wake, r.changes, j.now)
	}
	if node.Side == Trial && r.state == recovered {
		j.lastRecovery = later(j.lastRecovery, r.since)
	}
	if node.Terminating {
		return
	}
	w := j.byReference[reference]
	if w == nil {
		w = &workload{reference: reference}
		w.fingerprint, w.slowFingerprint = fingerprints(reference)
		j.byReference[reference], j.workloads = w, append(j.workloads, w)
	}
	switch {
	case node.Side == Stable:
		w.addStable(r, j.now)
	case r.symptom == v1alpha1.SymptomCannotStart && !r.looping:
		j.sandboxless = appendTo(j.sandboxless, pod.Spec.NodeName, member{r, w})
	default:
		w.addTrial(r)
	}
}

// addSandboxless blames the node for a pod that may only lack a volume if another workload cannot start there either.
func (j *judge) addSandboxless() {
	for _, members := range j.sandboxless {
		several := slices.ContainsFunc(members, func(m member) bool { return m.of != members[0].of })
		for _, m := range members {
			if m.mayBeVolume && m.overdue && !several {
				m.state = missingInput
			}
			m.of.addTrial(m.reading)
		}
	}
}

func (j *judge) prepare(w *workload) {
	for _, r := range endedAsFailures(w.ended, j.unreadyFor) {
		w.addTrial(r)
	}
	j.Wake = sooner(j.Wake, w.allowSlowStarts(j.now), j.now)
	for _, r := range w.failing {
		if w.stable.Total == 0 && w.remembered && r.lapsed() {
			j.lapses = append(j.lapses, r.since)
		}
	}
}

func (j *judge) decide(w *workload) {
	if w.missingInput {
		j.Unjudged = append(j.Unjudged, Unjudged{w.reference, MissingInput})
	}
	if len(w.failing) > 0 {
		j.Wake = sooner(j.Wake, w.stableChanges, j.now)
	}
	if !w.hasBaseline() {
		if len(w.failing) > 0 && w.trial.Failing == w.trial.Total && !w.missingInput {
			j.Unjudged = append(j.Unjudged, Unjudged{w.reference, NoHealthyPod})
		}
		return
	}
	for _, r := range w.starting {
		j.Starting = append(j.Starting, StartingPod{Pod: nameOf(r.pod), Node: r.pod.Spec.NodeName, Created: r.pod.CreationTimestamp.Time})
	}
	j.accuse(w)
}

func (j *judge) accuse(w *workload) {
	j.accusing = append(j.accusing, w.failing...)
	if w.shared() || !w.widespread() {
		return
	}
	inconclusive := w.inconclusive(j.lapses)
	// An outage ends at different times for different pods, and those that showed it to be one may be the first.
	if over := j.lastRecovery.Add(min(outageSpread, j.unreadyFor)); w.stable.Total == 0 && j.now.Before(over) && slices.ContainsFunc(w.failing, reading.mayBeOutage) {
		inconclusive, j.Wake = true, sooner(j.Wake, over, j.now)
	}
	for _, r := range w.failing {
		if due := r.since.Add(inconclusiveFactor * j.unreadyFor); inconclusive && j.now.Before(due) {
			r.overdue, j.Wake = false, sooner(j.Wake, due, j.now)
		}
		if !r.overdue {
			j.Suspects = append(j.Suspects, w.evidence(r))
			continue
		}
		j.Failed = append(j.Failed, w.evidence(r))
		j.Extent = max(j.Extent, w.extent())
	}
}

// sort makes the verdict independent of the order of the pods, which a cache does not keep.
func (j *judge) sort() {
	byNode := func(a, b v1alpha1.WorkloadFailure) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), a.Since.Compare(b.Since.Time), compareWorkloads(a.Workload, b.Workload), cmp.Compare(a.Pod, b.Pod))
	}
	slices.SortFunc(j.Failed, byNode)
	j.Failed = slices.CompactFunc(j.Failed, func(a, b v1alpha1.WorkloadFailure) bool { return a.Node == b.Node })
	slices.SortFunc(j.Suspects, byNode)
	slices.SortFunc(j.Starting, func(a, b StartingPod) int { return compareNames(a.Pod, b.Pod) })
	slices.SortFunc(j.Unjudged, func(a, b Unjudged) int { return compareWorkloads(a.Workload, b.Workload) })
	for _, pods := range j.FailingPods {
		slices.SortFunc(pods, compareNames)
	}
}

func compareWorkloads(a, b v1alpha1.WorkloadReference) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Version, b.Version))
}

func compareNames(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

func appendTo[T any](lists map[string][]T, key string, value T) map[string][]T {
	if lists == nil {
		lists = map[string][]T{}
	}
	lists[key] = append(lists[key], value)
	return lists
}
