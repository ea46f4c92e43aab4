package launchtemplate

import (
	"context"
	"errors"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

type catalogue struct {
	instancetype.Provider
	instanceTypes []*cloudprovider.InstanceType
}

func (c catalogue) List(context.Context, instancetype.NodeClass) ([]*cloudprovider.InstanceType, error) {
	return c.instanceTypes, nil
}

func (catalogue) ValidateKubeletExpressions(context.Context, instancetype.NodeClass) error {
	return nil
}

type poolsOfClass struct {
	client.Reader
	pools []karpv1.NodePool
}

func (p poolsOfClass) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*karpv1.NodePoolList).Items = p.pools
	return nil
}

type recorded []string

func (r *recorded) Publish(published ...events.Event) {
	for _, event := range published {
		*r = append(*r, event.InvolvedObject.(client.Object).GetName()+" "+event.Reason)
	}
}

func newPool(name string, labels map[string]string, requirements ...karpv1.NodeSelectorRequirementWithMinValues) karpv1.NodePool {
	pool := ExamplePool(newClass(awsv1.AMIFamilyCustom, ""))
	pool.Name, pool.Spec.Template.Labels, pool.Spec.Template.Spec.Requirements = name, labels, requirements
	return *pool
}

func require(key string, values ...string) karpv1.NodeSelectorRequirementWithMinValues {
	return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// validate returns a nil condition where upstream's own validation is left to go on.
func (f *fixture) validate(class *awsv1.EC2NodeClass, pools ...karpv1.NodePool) (*status.Condition, recorded) {
	var published recorded
	validator := f.provider.Validate(catalogue{instanceTypes: f.instanceTypes(class)}, poolsOfClass{pools: pools}, &published)
	if err := validator.ValidateKubeletExpressions(f.ctx, class); err == nil {
		return nil, published
	}
	return class.StatusConditions().Get(awsv1.ConditionTypeValidationSucceeded), published
}

func TestValidation(t *testing.T) {
	const needsRing = marker + `{{ .KubeletArgs }} {{ required "set a ring" .Labels.ring }}`
	const amd64Only = marker + `{{ .KubeletArgs }} {{ if eq .Architecture "arm64" }}{{ fail "no build" }}{{ end }}`
	with, without := newPool("with", map[string]string{"ring": "a"}), newPool("without", nil)
	chosen := newPool("p", nil, require("ring", "a", "b"))
	for name, c := range map[string]struct {
		userData string
		pools    []karpv1.NodePool
		reason   string
		event    string
	}{
		"good":                     {userData: needsRing, pools: []karpv1.NodePool{with}},
		"syntax, with no pool":     {userData: marker + "{{", reason: apis.ReasonUserDataTemplateInvalid},
		"size, with no pool":       {userData: marker + `{{ repeat 20000 "x" }}`, reason: apis.ReasonUserDataSizeLimitExceeded},
		"runaway":                  {userData: marker + "{{ range 1000000 }}{{ end }}", reason: apis.ReasonUserDataTemplateLimitExceeded},
		"missing Secret":           {userData: readsToken, reason: apis.ReasonUserDataSecretUnavailable},
		"label, with no pool":      {userData: needsRing},
		"label that no pool has":   {userData: needsRing, pools: []karpv1.NodePool{without}, reason: apis.ReasonUserDataRequirementFailed},
		"label that one pool has":  {userData: needsRing, pools: []karpv1.NodePool{without, with}, event: "without " + apis.ReasonUserDataRenderFailed},
		"label that pods choose":   {userData: needsRing, pools: []karpv1.NodePool{chosen}},
		"Secret that pods choose":  {userData: marker + `{{ secret .Labels.ring "token" }}`, pools: []karpv1.NodePool{chosen}, event: "p " + apis.ReasonUserDataRenderFailed},
		"Secret beside a choice":   {userData: marker + `{{ .Labels.ring }}{{ secret "join" "token" }}`, pools: []karpv1.NodePool{chosen}, reason: apis.ReasonUserDataSecretUnavailable},
		"architecture not in use":  {userData: amd64Only, pools: []karpv1.NodePool{newPool("p", nil, require(corev1.LabelArchStable, "amd64"))}},
		"architecture among two":   {userData: amd64Only, pools: []karpv1.NodePool{without}, event: "without " + apis.ReasonUserDataRenderFailed},
		"the only architecture":    {userData: amd64Only, pools: []karpv1.NodePool{newPool("p", nil, require(corev1.LabelArchStable, "arm64"))}, reason: apis.ReasonUserDataRequirementFailed},
		"no taint":                 {userData: marker + "{{ .NodeLabels }}", event: "class " + apis.ReasonUserDataTaintMissing},
		"malformed output":         {userData: marker + "#!/bin/sh\r\n{{ .NodeTaints }}", event: "class " + apis.ReasonUserDataMalformed},
		"fields without a marker":  {userData: "{{ .NodeLabels }}", event: "class " + apis.ReasonUserDataMarkerMissing},
		"plain text with no taint": {userData: "#!/bin/sh"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			condition, published := f.validate(newClass(awsv1.AMIFamilyCustom, c.userData), c.pools...)
			if c.reason == "" {
				f.Expect(condition).To(BeNil())
			} else {
				f.Expect(condition).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", c.reason), HaveField("Message", HavePrefix("spec.userData line 2: "))))
			}
			f.Expect(lo.Uniq(published)).To(ConsistOf(lo.Compact([]string{c.event})))
		})
	}
}

func TestRemembersThePoolsThatFail(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, marker+`{{ if ne .Labels.ring "b" }}{{ fail "no" }}{{ end }}`)
	expect := func(pool string, fails, known bool) {
		t.Helper()
		f.Expect(lo.T2(f.provider.FailsFor(class, pool))).To(Equal(lo.T2(fails, known)), pool)
	}
	expect("works", false, false)

	works := newPool("works", map[string]string{"ring": "b"})
	f.validate(class, works, newPool("fails", nil), newPool("guessed", nil, require("ring", "a", "b")))
	expect("works", false, true)
	expect("fails", true, true)
	expect("guessed", false, true)

	f.validate(class, works, newPool("fails", map[string]string{"ring": "b"}))
	expect("fails", false, true)

	class.Generation++
	expect("works", false, false)
}

func TestPassingErrorChangesNoVerdict(t *testing.T) {
	f := newFixture(t)
	f.listErr = errors.New("timeout")
	class := newClass(awsv1.AMIFamilyCustom, readsToken)
	class.StatusConditions().SetTrue(awsv1.ConditionTypeValidationSucceeded)
	condition, _ := f.validate(class)
	f.Expect(condition.Status).To(Equal(metav1.ConditionTrue))

	class.Generation++
	condition, _ = f.validate(class)
	f.Expect(condition).To(And(HaveField("Status", metav1.ConditionUnknown), HaveField("Reason", v1alpha1.ReasonRetrying)))
}
