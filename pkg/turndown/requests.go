package turndown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// maxRequests bounds the status. It applies to the requests that maxDuration cuts short, and again to the others.
	maxRequests        = 100
	defaultMaxDuration = "12h"
)

// KeepAwake is a parsed spec.keepAwake.
type KeepAwake struct {
	// Namespaces selects nothing if the spec has no keepAwake.
	Namespaces  labels.Selector
	MaxDuration time.Duration
}

// ReadKeepAwake selects nothing along with an error.
func ReadKeepAwake(spec *v1alpha1.KeepAwake) (KeepAwake, error) {
	none := KeepAwake{Namespaces: labels.Nothing()}
	if spec == nil {
		return none, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.NamespaceSelector, &metav1.LabelSelector{}))
	if err != nil {
		return none, inField("keepAwake.namespaceSelector", err)
	}
	longest, err := cmp.Or(spec.MaxDuration, defaultMaxDuration).Parse()
	if err != nil {
		return none, inField("keepAwake.maxDuration", err)
	}
	return KeepAwake{Namespaces: selector, MaxDuration: longest}, nil
}

// readRequests lists the awake-until annotations in the status. If they could not be read, those that it has stand.
func (p *planner) readRequests() {
	if p.Schedule.Spec.KeepAwake == nil {
		p.Status.AwakeRequests = nil
	}
	if p.Schedule.Spec.KeepAwake == nil || p.Namespaces == nil || p.refusal != nil {
		return
	}
	var requests []v1alpha1.AwakeRequest
	objects := map[string]corev1.ObjectReference{}
	read := func(apiVersion, kind, namespace string, object metav1.Object) {
		// An event about a Namespace goes into it, where its people can read it.
		ref := corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: object.GetName(), UID: object.GetUID()}
		if request, counts := p.readRequest(ref, object.GetAnnotations()[apis.AwakeUntilAnnotationKey]); counts {
			requests, objects[requester(request)] = append(requests, request), ref
		}
	}
	for _, namespace := range p.Namespaces {
		read("v1", "Namespace", namespace.Name, namespace)
	}
	for _, deployment := range p.Deployments {
		read("apps/v1", "Deployment", deployment.Namespace, deployment)
	}
	slices.SortFunc(requests, func(a, b v1alpha1.AwakeRequest) int {
		return cmp.Or(b.Until.Compare(a.Until.Time), cmp.Compare(requester(a), requester(b)))
	})
	// A request that is cut short would start again if it were forgotten, so the oldest stay. Of the others, the latest do.
	cut, whole := lo.FilterReject(requests, func(request v1alpha1.AwakeRequest, _ int) bool { return cutShort(request) })
	slices.SortStableFunc(cut, func(a, b v1alpha1.AwakeRequest) int { return a.SeenAt.Compare(b.SeenAt.Time) })
	for _, request := range lo.Drop(cut, maxRequests) {
		p.ignore(objects[requester(request)], "%d others ask for more than %s already; give an earlier time", maxRequests, p.maxDuration())
	}
	p.Status.AwakeRequests = slices.Concat(lo.Slice(whole, 0, maxRequests), lo.Slice(cut, 0, maxRequests))
	for _, request := range p.Status.AwakeRequests {
		p.answer(objects[requester(request)], request)
	}
}

func (p *planner) readRequest(object corev1.ObjectReference, value string) (_ v1alpha1.AwakeRequest, counts bool) {
	if strings.TrimSpace(value) == "" {
		return v1alpha1.AwakeRequest{}, false
	}
	requested, err := apis.ParseTime(value)
	switch {
	case err == nil && !requested.After(p.Now):
	case !p.takesRequests(p.Schedule, object.Namespace):
		if !slices.ContainsFunc(p.Others, func(other *v1alpha1.TurndownSchedule) bool { return p.takesRequests(other, object.Namespace) }) {
			p.ignore(object, "no TurndownSchedule selects namespace %s in keepAwake.namespaceSelector", object.Namespace)
		}
	case err != nil:
		p.ignore(object, "%s", err)
	default:
		return p.newRequest(object, lo.Earliest(requested, kube.LastTime)), true
	}
	return v1alpha1.AwakeRequest{}, false
}

func (p *planner) newRequest(object corev1.ObjectReference, requested time.Time) v1alpha1.AwakeRequest {
	request := v1alpha1.AwakeRequest{
		Namespace: object.Namespace, Deployment: lo.Ternary(object.Kind == "Deployment", object.Name, ""),
		Requested: kube.Stamp(requested), SeenAt: kube.Stamp(p.Now),
	}
	if known, found := lo.Find(p.Status.AwakeRequests, func(known v1alpha1.AwakeRequest) bool {
		return known.Namespace == request.Namespace && known.Deployment == request.Deployment && known.Requested.Equal(&request.Requested)
	}); found {
		request.SeenAt = known.SeenAt
	}
	request.Until = kube.Stamp(lo.Earliest(requested, request.SeenAt.Add(p.keepAwake.MaxDuration)))
	return request
}

// answer tells whoever asked what came of it.
func (p *planner) answer(object corev1.ObjectReference, request v1alpha1.AwakeRequest) {
	override, overridden := p.timetable.periodAt(p.Now)
	overridden = overridden && override.Cause == causeOverride && override.State == v1alpha1.TurndownStateAsleep
	switch name, until := p.Schedule.Name, words.Time(request.Until.Time); {
	case !request.Until.After(p.Now):
		p.ignore(object, "TurndownSchedule %s allows %s at a time, which ended at %s; give a new time", name, p.maxDuration(), until)
	case overridden:
		p.ignore(object, "TurndownSchedule %s has an override that keeps it asleep until %s; ask its owner to remove that", name, words.Time(override.Until))
	case cutShort(request):
		p.notify(object, corev1.EventTypeWarning, ReasonAwakeUntilShortened,
			"TurndownSchedule %s allows %s at a time, so this keeps it awake only until %s; give a new time before then", name, p.maxDuration(), until)
	default:
		p.notify(object, corev1.EventTypeNormal, ReasonKeptAwake, "This keeps TurndownSchedule %s awake until %s", name, until)
	}
}

func (p *planner) ignore(object corev1.ObjectReference, format string, args ...any) {
	p.notify(object, corev1.EventTypeWarning, ReasonAwakeUntilIgnored, "Ignoring %s: %s", apis.AwakeUntilAnnotationKey, fmt.Sprintf(format, args...))
}

func (p *planner) maxDuration() v1alpha1.Duration {
	return cmp.Or(p.Schedule.Spec.KeepAwake.MaxDuration, defaultMaxDuration)
}

func (p *planner) takesRequests(schedule *v1alpha1.TurndownSchedule, namespace string) bool {
	keepAwake, _ := ReadKeepAwake(schedule.Spec.KeepAwake) // The schedule's own status reports an error.
	found := p.Namespaces[namespace]
	return found != nil && keepAwake.Namespaces.Matches(labels.Set(found.Labels))
}

func cutShort(request v1alpha1.AwakeRequest) bool { return request.Until.Before(&request.Requested) }

func requester(request v1alpha1.AwakeRequest) string {
	if request.Deployment == "" {
		return "Namespace " + request.Namespace
	}
	return "Deployment " + request.Namespace + "/" + request.Deployment
}
