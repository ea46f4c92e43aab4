package ec2

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

// Image is an AMI.
type Image struct {
	ID, Name, Description string
	// Architecture defaults to x86_64.
	Architecture string
	// OwnerID defaults to the account. An image of another owner is public.
	OwnerID, OwnerAlias string
	Windows             bool
	// Volumes start with the root device, and default to 20 GiB on /dev/xvda.
	Volumes []Volume
	Tags    map[string]string
	// CreationTime defaults to now, and to at least a second after every other image's.
	CreationTime    time.Time
	DeprecationTime time.Time
	// Broken makes instances that boot, look healthy to AWS, and never join the cluster.
	Broken bool
	// Symptoms are what goes wrong on its instances once they have joined.
	Symptoms []symptom.Rule
	Disabled bool
}

// Volume is one of an image's snapshots.
type Volume struct {
	DeviceName string
	SizeGiB    int32
}

// RegisterImage adds an image, and returns it with its id and defaults.
func (s *Service) RegisterImage(image Image) Image {
	s.mu.Lock()
	defer s.mu.Unlock()
	image.ID = cmp.Or(image.ID, wire.NewID("ami"))
	image.Name = cmp.Or(image.Name, image.ID)
	image.Architecture = cmp.Or(image.Architecture, X86)
	image.OwnerID = cmp.Or(image.OwnerID, wire.AccountID)
	image.Tags = maps.Clone(image.Tags)
	if len(image.Volumes) == 0 {
		image.Volumes = []Volume{{DeviceName: "/dev/xvda", SizeGiB: 20}}
	}
	if image.CreationTime.IsZero() {
		image.CreationTime = s.deps.Now()
		for _, other := range s.images {
			image.CreationTime = lo.Latest(image.CreationTime, other.CreationTime.Add(time.Second))
		}
	}
	s.images = append(s.images, new(image))
	return image
}

// Image returns a registered image.
func (s *Service) Image(id string) (Image, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	image, err := s.findImage(id)
	return lo.FromPtr(image), err == nil
}

// DeprecateImage sets the time from which searches leave an image out. It can still be launched.
func (s *Service) DeprecateImage(id string, at time.Time) error {
	return s.changeImage(id, func(image *Image) { image.DeprecationTime = at })
}

// DisableImage hides an image and stops it from being launched.
func (s *Service) DisableImage(id string) error {
	return s.changeImage(id, func(image *Image) { image.Disabled = true })
}

// DeregisterImage removes an image. Its instances keep running, and parameters keep naming it.
func (s *Service) DeregisterImage(id string) error {
	return s.changeImage(id, func(image *Image) { s.images = lo.Without(s.images, image) })
}

func (s *Service) changeImage(id string, change func(*Image)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	image, err := s.findImage(id)
	if err == nil {
		change(image)
	}
	return err
}

func (s *Service) findImage(id string) (*Image, error) {
	if image, ok := lo.Find(s.images, func(i *Image) bool { return i.ID == id }); ok {
		return image, nil
	}
	return nil, wire.Errorf("InvalidAMIID.NotFound", "The image id '[%s]' does not exist", id)
}

// resolveImage follows a resolve:ssm: reference, and returns anything else as it is.
func (s *Service) resolveImage(reference string) (string, error) {
	name, ok := strings.CutPrefix(reference, "resolve:ssm:")
	if !ok {
		return reference, nil
	}
	if id, ok := s.deps.Parameter(name); ok {
		return id, nil
	}
	return "", wire.Errorf("SsmInvalidParameter", "The following supplied parameters do not exist: %s", name)
}

func (s *Service) describeImages(caller wire.Caller, in *sdk.DescribeImagesInput) (*sdk.DescribeImagesOutput, error) {
	if len(in.ExecutableUsers) > 0 {
		return nil, wire.NotSimulated("ExecutableUsers")
	}
	if len(in.ImageIds) > 0 && in.MaxResults != nil {
		return nil, wire.Errorf("InvalidParameterCombination", "The parameter imageIdsSet cannot be used with the parameter maxResults")
	}
	id := func(i *Image) string { return i.ID }
	images, err := named(s.images, in.ImageIds, id, "InvalidAMIID.NotFound")
	if err != nil {
		return nil, err
	}
	images = lo.Filter(images, func(i *Image, _ int) bool { return s.listed(i, in) })
	filters := filterable[*Image]{tags: func(i *Image) map[string]string { return i.Tags }, fields: map[string]func(*Image) string{
		"image-id":     id,
		"name":         func(i *Image) string { return i.Name },
		"architecture": func(i *Image) string { return i.Architecture },
		"owner-id":     func(i *Image) string { return i.OwnerID },
		"owner-alias":  func(i *Image) string { return i.OwnerAlias },
		"is-public":    func(i *Image) string { return strconv.FormatBool(i.public()) },
		"state":        func(i *Image) string { return string(i.state()) },
	}}
	page, next, err := list(query{caller, paging(5, 1000), in.Filters, in.MaxResults, in.NextToken}, filters, images, (*Image).describe)
	return &sdk.DescribeImagesOutput{Images: page, NextToken: next}, err
}

// listed reports whether a search shows the image. Deprecation hides it only from other accounts that do not give its id.
func (s *Service) listed(i *Image, in *sdk.DescribeImagesInput) bool {
	deprecated := !i.DeprecationTime.IsZero() && s.reached(i.DeprecationTime)
	switch {
	case i.Disabled && !lo.FromPtr(in.IncludeDisabled):
		return false
	case deprecated && i.public() && len(in.ImageIds) == 0 && !lo.FromPtr(in.IncludeDeprecated):
		return false
	}
	return len(in.Owners) == 0 || slices.ContainsFunc(in.Owners, func(owner string) bool {
		return owner == i.OwnerID || owner == i.OwnerAlias || (owner == "self" && !i.public())
	})
}

func (i *Image) public() bool {
	return i.OwnerID != wire.AccountID
}

func (i *Image) state() types.ImageState {
	return lo.Ternary(i.Disabled, types.ImageStateDisabled, types.ImageStateAvailable)
}

func (i *Image) describe() types.Image {
	image := types.Image{
		ImageId: &i.ID, Name: &i.Name, Description: lo.EmptyableToPtr(i.Description), State: i.state(),
		Architecture: types.ArchitectureValues(i.Architecture), ImageType: types.ImageTypeValuesMachine,
		OwnerId: &i.OwnerID, ImageOwnerAlias: lo.EmptyableToPtr(i.OwnerAlias), Public: new(i.public()),
		CreationDate: new(wire.FormatTime(i.CreationTime)), Tags: tagList(i.Tags),
		RootDeviceName: &i.Volumes[0].DeviceName, RootDeviceType: types.DeviceTypeEbs,
		VirtualizationType: types.VirtualizationTypeHvm, PlatformDetails: new("Linux/UNIX"),
		BlockDeviceMappings: lo.Map(i.Volumes, func(v Volume, n int) types.BlockDeviceMapping {
			snapshot := "snap-" + strings.TrimPrefix(i.ID, "ami-") + strconv.Itoa(n)
			return types.BlockDeviceMapping{DeviceName: &v.DeviceName, Ebs: &types.EbsBlockDevice{SnapshotId: &snapshot, VolumeSize: &v.SizeGiB}}
		}),
	}
	if !i.DeprecationTime.IsZero() {
		image.DeprecationTime = new(wire.FormatTime(i.DeprecationTime))
	}
	if i.Windows {
		image.Platform, image.PlatformDetails = "windows", new("Windows")
	}
	return image
}
