package amifamily

import (
	"fmt"
	"testing"

	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

type account struct {
	*WithT
	*simaws.Cloud
	catalog *Catalog
}

func newAccount(t *testing.T) account {
	g := NewWithT(t)
	cloud, err := simaws.Start(simaws.Options{KubernetesVersion: "1.32"})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cloud.Close()).To(Succeed()) })
	config := cloud.Config()
	config.RetryMaxAttempts = 1
	return account{g, cloud, NewCatalog(clock.RealClock{}, ssm.NewFromConfig(config), awsec2.NewFromConfig(config))}
}

func aliased(alias string) *awsv1.EC2NodeClass {
	return &awsv1.EC2NodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "1", Generation: 1},
		Spec:       awsv1.EC2NodeClassSpec{AMISelectorTerms: []awsv1.AMISelectorTerm{{Alias: alias}}},
	}
}

func (a account) poll(t *testing.T, alias string, imageIDs ...string) *ami.Lookup {
	query := Selected(aliased(alias), "1.32")
	a.catalog.Poll(t.Context(), []Query{query}, imageIDs)
	return a.catalog.Snapshot().Lookup(query)
}

func idsOf(lookup *ami.Lookup) []string {
	return lo.UniqMap(lookup.Images, func(image v1alpha1.Image, _ int) string { return image.ID })
}

func TestEachFamilyResolvesAndIsNamedAsItsAliasWouldBe(t *testing.T) {
	a := newAccount(t)
	for alias, family := range map[string]simaws.Family{"al2023": simaws.AL2023, "al2": simaws.AL2, "bottlerocket": simaws.Bottlerocket} {
		lookup := a.poll(t, alias+"@latest")
		a.Expect(lookup.Err).NotTo(HaveOccurred())
		a.Expect(idsOf(lookup)).To(ConsistOf(a.Recommended(family).ImageIDs()))
		a.Expect(idsOf(a.poll(t, alias+"@"+ami.Name(lookup.Images)))).To(ConsistOf(idsOf(lookup)))
	}
	a.Expect(idsOf(a.poll(t, "windows2022@latest"))).To(ConsistOf(a.Recommended(simaws.Windows2022).ImageIDs()))
}

func TestMistypedVersionIsAnAnswerAndNotAFailure(t *testing.T) {
	a := newAccount(t)
	a.Expect(a.poll(t, "al2023@v20990101")).To(And(HaveField("Err", BeNil()), HaveField("Images", BeEmpty())))
}

func TestClassesShareALookup(t *testing.T) {
	a := newAccount(t)
	queries := lo.Times(50, func(i int) Query {
		query, _ := Latest(aliased(fmt.Sprintf("al2023@v202601%02d", i)), "1.32")
		return query
	})
	current := a.Recommended(simaws.AL2023).ImageIDs()
	a.catalog.Poll(t.Context(), queries, current)
	a.catalog.Fill(t.Context(), queries, current)
	a.Expect(a.Calls().To("ssm")).To(HaveLen(len(current)))
	a.Expect(a.Calls().To("ec2")).To(HaveLen(1))
}

func TestOneFailedCallFailsTheLookup(t *testing.T) {
	for title, fault := range map[string]simaws.Fault{
		"a variant": {Service: "ssm", Every: 3, Throttle: true},
		"images":    {Service: "ec2", Throttle: true},
		"facts":     {Service: "ec2", Every: 2, Throttle: true},
	} {
		t.Run(title, func(t *testing.T) {
			a := newAccount(t)
			other := a.Recommended(simaws.AL2).ImageID()
			a.Inject(fault)
			a.Expect(a.poll(t, "al2023@latest", other).Err).To(MatchError(And(ContainSubstring("Rate exceeded"), Not(ContainSubstring("RequestID")))))
			a.Expect(a.catalog.Snapshot().Incomplete()).To(BeTrue())
		})
	}
}

func TestLookupThatStraddlesAReleaseIsReadAgain(t *testing.T) {
	a := newAccount(t)
	a.poll(t, "al2023@latest")
	next := lo.Must(a.Publish(simaws.ReleaseOptions{Unlisted: true}))
	a.Inject(simaws.Fault{Service: "ssm", Every: 3, Times: 1, Before: func(simaws.Call) { a.Recommend(next) }})
	a.Expect(idsOf(a.poll(t, "al2023@latest"))).To(ConsistOf(next.ImageIDs()))
}

func TestImageIsGoneOnlyAfterTwoAnswersWithoutIt(t *testing.T) {
	a := newAccount(t)
	a.LimitPages(50)
	ids := lo.Times(250, func(int) string { return a.EC2.RegisterImage(ec2.Image{}).ID })
	gone := func() []string {
		a.catalog.Poll(t.Context(), nil, ids)
		return lo.Filter(ids, func(id string, _ int) bool { return a.catalog.Snapshot().Facts()[id].Gone })
	}
	a.Expect(gone()).To(BeEmpty())
	a.Expect(a.catalog.Snapshot().Facts()).To(HaveLen(len(ids)))

	lift := a.Inject(simaws.Fault{Throttle: true})
	a.Expect(append(gone(), gone()...)).To(BeEmpty(), "an error is not an absence")
	lift()
	a.Expect(a.EC2.DeregisterImage(ids[0])).To(Succeed())
	a.Expect(gone()).To(BeEmpty())
	a.Expect(gone()).To(Equal(ids[:1]))
	a.Expect(gone()).To(Equal(ids[:1]))
}

func TestSelectorThatReturnsIsLookedUpAgainWithoutPolls(t *testing.T) {
	a := newAccount(t)
	latest, other := Selected(aliased("al2023@latest"), "1.32"), Selected(aliased("bottlerocket@latest"), "1.32")
	a.catalog.Fill(t.Context(), []Query{latest, other}, nil)
	a.catalog.Fill(t.Context(), []Query{other}, nil)
	next := lo.Must(a.Publish(simaws.ReleaseOptions{}))
	a.catalog.Fill(t.Context(), []Query{latest, other}, nil)
	a.Expect(idsOf(a.catalog.Snapshot().Lookup(latest))).To(ConsistOf(next.ImageIDs()))
}
