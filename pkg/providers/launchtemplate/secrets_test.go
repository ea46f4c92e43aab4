package launchtemplate

import (
	"errors"
	"net/url"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const readsToken = marker + `{{ secret "join" "token" }}`

func TestNextLaunchHasTheRotatedSecret(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, readsToken)
	f.Expect(f.secrets.Create(f.ctx, newSecret("first"))).To(Succeed())
	f.Expect(f.userData(class)).To(Equal("first"))
	f.Expect(f.secrets.Update(f.ctx, newSecret("second"))).To(Succeed())
	f.Expect(f.userData(class)).To(Equal("second"))
}

func TestSecretsOutOfReach(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*fixture, *corev1.Secret)
		want string
	}{
		"unlabelled":        {func(_ *fixture, s *corev1.Secret) { s.Labels = nil }, "there is no Secret karpenter/join with the label"},
		"labelled false":    {func(_ *fixture, s *corev1.Secret) { s.Labels[apis.UserDataSecretLabelKey] = "false" }, "there is no Secret"},
		"another namespace": {func(_ *fixture, s *corev1.Secret) { s.Namespace = "default" }, "there is no Secret"},
		"another key":       {func(_ *fixture, s *corev1.Secret) { s.Data = map[string][]byte{"Token": nil} }, `has no key "token"; its keys are [Token]`},
		"no own namespace":  {func(f *fixture, _ *corev1.Secret) { f.provider.dependencies.Namespace = "" }, "set SYSTEM_NAMESPACE"},
		"no role": {func(f *fixture, _ *corev1.Secret) {
			f.listErr = apierrors.NewForbidden(corev1.Resource("secrets"), "join", errors.New("no"))
		}, "install the karpenter-lifecycle chart"},
	} {
		t.Run(name, func(t *testing.T) {
			f, secret := newFixture(t), newSecret("value")
			c.edit(f, secret)
			f.Expect(f.secrets.Create(f.ctx, secret)).To(Succeed())
			_, err := f.ensure(f.provider, newClass(awsv1.AMIFamilyCustom, readsToken), newClaim())
			f.Expect(err).To(And(HaveField("Reason", apis.ReasonUserDataSecretUnavailable), HaveField("Line", 2), MatchError(ContainSubstring(c.want))))
		})
	}
}

func TestFailedRequestIsNotQuoted(t *testing.T) {
	f := newFixture(t)
	f.listErr = &url.Error{Op: "Get", URL: "/secrets?fieldSelector=computed-name", Err: errors.New("timeout")}
	_, err := f.ensure(f.provider, newClass(awsv1.AMIFamilyCustom, readsToken), newClaim())
	f.Expect(err).To(MatchError("reading a Secret for spec.userData, timeout"))
}

func TestUpstreamsMergeQuotesNoSecret(t *testing.T) {
	const unknownSetting = "[settings.kubernetes]\nno-such-setting = "
	f := newFixture(t)
	f.Expect(f.secrets.Create(f.ctx, newSecret("hunter2"))).To(Succeed())

	f.Expect(f.userData(newClass(awsv1.AMIFamilyBottlerocket, marker+unknownSetting+`"{{ secret "join" "token" }}"`))).NotTo(BeEmpty())
	_, err := f.ensure(f.provider, newClass(awsv1.AMIFamilyAL2023, marker+"MIME-Version: 1.0\n"+`{{ secret "join" "token" }}`+"\n\n"), newClaim())
	f.Expect(err).To(MatchError(And(ContainSubstring("withheld"), Not(ContainSubstring("hunter2")))))
	f.Expect(f.logs.String()).NotTo(ContainSubstring("hunter2"))

	// Without a Secret, the same text does reach the log.
	f.Expect(f.userData(newClass(awsv1.AMIFamilyBottlerocket, marker+unknownSetting+`"public"`))).NotTo(BeEmpty())
	f.Expect(f.logs.String()).To(ContainSubstring("public"))
}
