package aws

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

const (
	datedVersion    = "v20060102"
	firstReleaseAge = 30 * 24 * time.Hour
)

var semanticVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)

// ReleaseOptions describes a release. The zero value is the next good release of AL2023.
type ReleaseOptions struct {
	Family Family
	// Version is as an alias writes it: "v20261201", or "v1.50.0" for Bottlerocket. It defaults to the next one.
	Version string
	// KubernetesVersion defaults to the cluster's.
	KubernetesVersion string
	// CreationTime defaults to now, and to at least a second after the release before.
	CreationTime time.Time
	// Broken makes every variant boot but never join, and BrokenVariants only those.
	Broken         bool
	BrokenVariants []Variant
	// Symptoms are what goes wrong on the nodes of every variant once they have joined.
	Symptoms []symptom.Rule
	// OmitVariants are not published, so their parameters stay on the release before.
	OmitVariants []Variant
	// Unlisted publishes the release without recommending it.
	Unlisted bool
}

// Release is the images of one version of a family.
type Release struct {
	Family                     Family
	Version, KubernetesVersion string
	// ReleaseVersion is the release's name for managed node groups.
	ReleaseVersion string
	CreationTime   time.Time
	Images         map[Variant]ec2.Image
}

// ImageID returns the id of the standard x86_64 image.
func (r Release) ImageID() string {
	return r.Images[Standard].ID
}

// ImageIDs returns the ids of all the images, sorted.
func (r Release) ImageIDs() []string {
	return slices.Sorted(slices.Values(lo.MapToSlice(r.Images, func(_ Variant, image ec2.Image) string { return image.ID })))
}

// stream is a sequence of releases.
type stream struct {
	family            Family
	kubernetesVersion string
}

type releases struct {
	mu          sync.Mutex
	published   map[stream][]Release
	recommended map[stream]Release
}

// Publish registers the images of a release and sets its SSM parameters.
func (c *Cloud) Publish(options ReleaseOptions) (Release, error) {
	for _, rule := range options.Symptoms {
		if err := rule.Validate(); err != nil {
			return Release{}, err
		}
	}
	c.releases.mu.Lock()
	defer c.releases.mu.Unlock()
	key := stream{cmp.Or(options.Family, AL2023), cmp.Or(options.KubernetesVersion, c.options.KubernetesVersion)}
	release, err := nextRelease(key, c.releases.published[key], options, c.Now())
	if err != nil {
		return Release{}, err
	}
	for _, variant := range lo.Without(key.family.Variants(), options.OmitVariants...) {
		listing := release.listing(variant)
		image := listing.image
		image.Architecture, image.OwnerAlias = variant.Architecture, "amazon"
		image.CreationTime, image.DeprecationTime = release.CreationTime, release.CreationTime.AddDate(2, 0, 0)
		image.Broken = options.Broken || slices.Contains(options.BrokenVariants, variant)
		image.Symptoms = options.Symptoms
		release.Images[variant] = c.EC2.RegisterImage(image)
		for _, path := range listing.pinned {
			c.SSM.PutAll(release.parameters(path, release.Images[variant]))
		}
	}
	c.releases.published[key] = append(c.releases.published[key], release)
	if !options.Unlisted {
		c.recommend(release)
	}
	return release, nil
}

// Releases returns a family's releases for the cluster's Kubernetes version, in the order of their publication.
func (c *Cloud) Releases(family Family) []Release {
	c.releases.mu.Lock()
	defer c.releases.mu.Unlock()
	return slices.Clone(c.releases.published[stream{family, c.options.KubernetesVersion}])
}

// Recommended returns the release that a family's @latest stands for.
func (c *Cloud) Recommended(family Family) Release {
	c.releases.mu.Lock()
	defer c.releases.mu.Unlock()
	return c.releases.recommended[stream{family, c.options.KubernetesVersion}]
}

// Recommend points the moving parameters at a release. An older one is how AWS recalls the current one.
func (c *Cloud) Recommend(release Release) {
	c.releases.mu.Lock()
	defer c.releases.mu.Unlock()
	c.recommend(release)
}

func (c *Cloud) recommend(release Release) {
	parameters := map[string]string{}
	for variant, image := range release.Images {
		maps.Copy(parameters, release.parameters(release.listing(variant).moving, image))
	}
	c.SSM.PutAll(parameters)
	c.releases.recommended[stream{release.Family, release.KubernetesVersion}] = release
}

func (c *Cloud) publishFirstReleases() error {
	c.releases.published, c.releases.recommended = map[stream][]Release{}, map[stream]Release{}
	for _, family := range Families() {
		if _, err := c.Publish(ReleaseOptions{Family: family, CreationTime: c.Now().Add(-firstReleaseAge)}); err != nil {
			return fmt.Errorf("publishing the first release of %s, %w", family, err)
		}
	}
	return nil
}

// nextRelease names and dates a release that has no images yet.
func nextRelease(key stream, earlier []Release, options ReleaseOptions, now time.Time) (Release, error) {
	if len(key.family.Variants()) == 0 {
		return Release{}, fmt.Errorf("there is no family %q, only %v", key.family, Families())
	}
	if unknown := lo.Without(slices.Concat(options.BrokenVariants, options.OmitVariants), key.family.Variants()...); len(unknown) > 0 {
		return Release{}, fmt.Errorf("%s has no variant %v", key.family, unknown[0])
	}
	previous := lo.LastOrEmpty(earlier)
	created := cmp.Or(options.CreationTime, lo.Latest(now, previous.CreationTime.Add(time.Second)))
	version := cmp.Or(options.Version, nextVersion(key.family, previous.Version, created))
	if !validVersion(key.family, version) {
		return Release{}, fmt.Errorf("%q is not a version of %s, which look like %s", version, key.family, nextVersion(key.family, "", now))
	}
	if slices.ContainsFunc(earlier, func(r Release) bool { return r.Version == version }) {
		return Release{}, fmt.Errorf("%s %s is already published", key.family, version)
	}
	return Release{
		Family: key.family, Version: version, KubernetesVersion: key.kubernetesVersion, CreationTime: created,
		ReleaseVersion: releaseVersion(key.family, key.kubernetesVersion, version), Images: map[Variant]ec2.Image{},
	}, nil
}

func nextVersion(family Family, previous string, created time.Time) string {
	if family == Bottlerocket {
		parts := strings.Split(cmp.Or(previous, "v1.49.0"), ".")
		return fmt.Sprintf("%s.%d.0", parts[0], lo.Must(strconv.Atoi(parts[1]))+1)
	}
	if day, err := time.Parse(datedVersion, previous); err == nil {
		created = lo.Latest(created, day.AddDate(0, 0, 1))
	}
	return created.UTC().Format(datedVersion)
}

func validVersion(family Family, version string) bool {
	if family == Bottlerocket {
		return semanticVersion.MatchString(version)
	}
	_, err := time.Parse(datedVersion, version)
	return err == nil
}
