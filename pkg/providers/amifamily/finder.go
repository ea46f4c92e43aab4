// Package amifamily finds AMI releases without touching upstream's caches, and gives upstream the release that a policy allows.
package amifamily

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	sdk "github.com/aws/karpenter-provider-aws/pkg/aws"
	awserrors "github.com/aws/karpenter-provider-aws/pkg/errors"
	awsamifamily "github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/aws/karpenter-provider-aws/pkg/providers/ssm"
	"github.com/aws/karpenter-provider-aws/pkg/providers/version"
	"github.com/aws/smithy-go"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	callsTimeout = 30 * time.Second
	// EC2 takes 200 filter values in a call, and the filter on state is one.
	maxFilterValues = 199
)

// finder asks AWS, using only calls that stock Karpenter's IAM policy allows.
type finder struct {
	clock clock.Clock
	ssm   sdk.SSMAPI
	ec2   sdk.EC2API
}

// list resolves a class as upstream does, except that one failed call fails it all.
func (f finder) list(ctx context.Context, class *awsv1.EC2NodeClass, versions version.Provider, parameters *strictParameters) (awsamifamily.AMIs, error) {
	ctx, cancel := context.WithTimeout(ctx, callsTimeout)
	defer cancel()
	amis, err := awsamifamily.NewDefaultProvider(f.clock, versions, parameters, f.ec2, newCache()).List(ctx, class)
	return lo.Ternary(parameters.failure == nil, amis, nil), cmp.Or(parameters.failure, err)
}

func newCache() *cache.Cache { return cache.New(cache.NoExpiration, 0) }

// find resolves a query afresh.
func (f finder) find(ctx context.Context, query Query) ([]v1alpha1.Image, error) {
	parameters := &strictParameters{api: f.ssm, answers: newCache()}
	amis, err := f.list(ctx, &awsv1.EC2NodeClass{Spec: awsv1.EC2NodeClassSpec{AMISelectorTerms: query.terms}}, fixedVersion(query.key.kubernetesVersion), parameters)
	if parameters.failure != nil {
		return nil, err
	}
	if parameters.absent > 0 && parameters.present == 0 && query.key.kubernetesVersion != "" {
		// Upstream makes an error of an alias with no parameters, but asking again will not help a mistyped version.
		return nil, nil
	}
	if err != nil {
		return nil, summarize("finding images", err)
	}
	images := ami.FromAMIs(lo.Map(amis, func(entry awsamifamily.AMI, _ int) awsv1.AMI {
		requirements := lo.Map(entry.Requirements.NodeSelectorRequirements(), func(r karpv1.NodeSelectorRequirementWithMinValues, _ int) corev1.NodeSelectorRequirement {
			return corev1.NodeSelectorRequirement{Key: r.Key, Operator: r.Operator, Values: r.Values}
		})
		return awsv1.AMI{ID: entry.AmiID, Name: entry.Name, Deprecated: entry.Deprecated, Requirements: requirements}
	}))
	for i, entry := range amis {
		images[i].Created = new(metav1.NewTime(creationTime(entry.CreationDate)))
	}
	return images, nil
}

// describe returns the facts of those images that can be launched.
func (f finder) describe(ctx context.Context, ids []string) (map[string]ami.Facts, error) {
	ctx, cancel := context.WithTimeout(ctx, callsTimeout)
	defer cancel()
	facts := map[string]ami.Facts{}
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		// A filter passes over an unknown ID, where ImageIds would fail the whole call.
		query := awsamifamily.DescribeImageQuery{Filters: []ec2types.Filter{{Name: new("image-id"), Values: chunk}}}
		for pages := ec2.NewDescribeImagesPaginator(f.ec2, query.DescribeImagesInput()); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, summarize("describing images", err)
			}
			for _, image := range page.Images {
				deprecation, err := time.Parse(time.RFC3339, lo.FromPtr(image.DeprecationTime))
				facts[lo.FromPtr(image.ImageId)] = ami.Facts{
					Created:    creationTime(lo.FromPtr(image.CreationDate)),
					Deprecated: err == nil && !deprecation.After(f.clock.Now()),
				}
			}
		}
	}
	return facts, nil
}

// creationTime takes an undated image to be the oldest, as upstream does.
func creationTime(text string) time.Time {
	created, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Unix(0, 0)
	}
	return created.Truncate(time.Second)
}

// summarize drops the request ID, so that a lasting failure does not rewrite a status on every poll.
func summarize(doing string, err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("%s, %s: %s", doing, refusal.ErrorCode(), refusal.ErrorMessage())
	}
	return fmt.Errorf("%s, %w", doing, err)
}

// NewProvider returns a provider like upstream's, which shares no cache with it and starts from nothing.
func (c *Catalog) NewProvider(versions version.Provider) awsamifamily.Provider {
	return privateProvider{finder: c.finder, versions: versions, answers: newCache()}
}

type privateProvider struct {
	finder
	versions version.Provider
	answers  *cache.Cache
}

func (p privateProvider) List(ctx context.Context, class *awsv1.EC2NodeClass) (awsamifamily.AMIs, error) {
	return p.list(ctx, class, p.versions, &strictParameters{api: p.ssm, answers: p.answers})
}

type fixedVersion string

func (v fixedVersion) Get(context.Context) string { return string(v) }

// strictParameters remembers a failure, which upstream would take to mean that the variant does not exist.
type strictParameters struct {
	api             sdk.SSMAPI
	answers         *cache.Cache
	failure         error
	present, absent int
}

func (s *strictParameters) Get(ctx context.Context, parameter ssm.Parameter) (string, error) {
	if s.failure != nil {
		return "", s.failure
	}
	if answer, ok := s.answers.Get(parameter.CacheKey()); ok {
		s.present++
		return fmt.Sprint(answer), nil
	}
	output, err := s.api.GetParameter(ctx, parameter.GetParameterInput())
	switch {
	case err == nil:
		s.present++
		s.answers.Set(parameter.CacheKey(), lo.FromPtr(output.Parameter.Value), parameter.GetCacheDuration())
		return lo.FromPtr(output.Parameter.Value), nil
	case awserrors.IsNotFound(err):
		s.absent++
	default:
		s.failure = summarize("getting SSM parameters", err)
	}
	return "", err
}
