package brokentemplate

import (
	"context"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

const reason = cloudprovider.DriftReason("NodeClassDrift")

type drifted struct{ cloudprovider.CloudProvider }

func (drifted) IsDrifted(context.Context, *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	return reason, nil
}

type byPoolName struct{}

func (byPoolName) FailsFor(_ *awsv1.EC2NodeClass, nodePool string) (fails, known bool) {
	return nodePool == "fails", nodePool != "unknown"
}

func TestHoldsDriftUntilTheTemplateIsValid(t *testing.T) {
	const template, generation = "## template: karpenter\n", 2
	for name, c := range map[string]struct {
		userData       string
		valid          metav1.ConditionStatus
		checked        int64
		pool           string
		alreadyDrifted bool
		want           cloudprovider.DriftReason
	}{
		"valid":                      {template, metav1.ConditionTrue, generation, "works", false, reason},
		"broken":                     {template, metav1.ConditionFalse, generation, "works", false, ""},
		"broken while drifting":      {template, metav1.ConditionFalse, generation, "works", true, ""},
		"edit not yet checked":       {template, metav1.ConditionTrue, generation - 1, "works", false, ""},
		"cannot be checked":          {template, metav1.ConditionUnknown, generation, "works", false, ""},
		"edited again, and drifting": {template, metav1.ConditionTrue, generation - 1, "works", true, reason},
		"broken for this pool":       {template, metav1.ConditionTrue, generation, "fails", true, ""},
		"just restarted":             {template, metav1.ConditionTrue, generation, "unknown", false, ""},
		"restarted while drifting":   {template, metav1.ConditionTrue, generation, "unknown", true, reason},
		"not a template":             {"#!/bin/sh", metav1.ConditionFalse, generation, "works", false, reason},
	} {
		t.Run(name, func(t *testing.T) {
			class := &awsv1.EC2NodeClass{
				ObjectMeta: metav1.ObjectMeta{Name: "class", Generation: generation},
				Spec:       awsv1.EC2NodeClassSpec{UserData: &c.userData},
				Status: awsv1.EC2NodeClassStatus{Conditions: []status.Condition{
					{Type: awsv1.ConditionTypeValidationSucceeded, Status: c.valid, ObservedGeneration: c.checked},
				}},
			}
			claim := &karpv1.NodeClaim{Spec: karpv1.NodeClaimSpec{NodeClassRef: &karpv1.NodeClassReference{Name: class.Name}}}
			claim.Labels = map[string]string{karpv1.NodePoolLabelKey: c.pool}
			if c.alreadyDrifted {
				claim.StatusConditions().SetTrue(karpv1.ConditionTypeDrifted)
			}
			NewWithT(t).Expect(Decorate(drifted{}, fake.NewFakeClient(class), byPoolName{}).IsDrifted(t.Context(), claim)).To(Equal(c.want))
		})
	}
}
