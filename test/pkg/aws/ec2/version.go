package ec2

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const (
	maxUserData        = 16384
	maxDescription     = 255
	maxVersions        = 10000
	maxDeletedVersions = 200
)

// LaunchTemplateVersion is one immutable version.
type LaunchTemplateVersion struct {
	Number      int64
	Description string
	Data        types.ResponseLaunchTemplateData

	created, visible time.Time
}

// ImageID returns the version's image, or its resolve:ssm: reference.
func (v LaunchTemplateVersion) ImageID() string {
	return lo.FromPtr(v.Data.ImageId)
}

// UserData returns the user data, decoded from base64.
func (v LaunchTemplateVersion) UserData() []byte {
	decoded, _ := base64.StdEncoding.DecodeString(lo.FromPtr(v.Data.UserData)) // It was checked when the version was made.
	return decoded
}

// CreateLaunchTemplateVersion adds a version that differs from its source in what is set in changes.
func (s *Service) CreateLaunchTemplateVersion(source TemplateReference, changes types.ResponseLaunchTemplateData) (LaunchTemplateVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	template, version, err := s.resolve(source)
	if err != nil {
		return LaunchTemplateVersion{}, err
	}
	return s.addVersion(template, "", wire.Overlay(version.Data, changes))
}

// AddLaunchTemplateVersion adds a version that inherits nothing.
func (s *Service) AddLaunchTemplateVersion(id string, data types.ResponseLaunchTemplateData) (LaunchTemplateVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	template, err := s.findTemplate(&id, nil)
	if err != nil {
		return LaunchTemplateVersion{}, err
	}
	return s.addVersion(template, "", data)
}

func (s *Service) addVersion(t *LaunchTemplate, description string, data types.ResponseLaunchTemplateData) (LaunchTemplateVersion, error) {
	if err := validateVersion(description, data); err != nil {
		return LaunchTemplateVersion{}, err
	}
	if len(t.Versions) >= maxVersions {
		return LaunchTemplateVersion{}, wire.Errorf("VersionLimitExceeded", "A launch template can have at most %d versions.", maxVersions)
	}
	t.lastNumber++
	t.Versions = append(t.Versions, LaunchTemplateVersion{Number: t.lastNumber, Description: description, Data: data, created: s.deps.Now(), visible: s.visibleFrom()})
	return t.Latest(), nil
}

// validateVersion checks as little as EC2 does: most mistakes show only at launch.
func validateVersion(description string, data types.ResponseLaunchTemplateData) error {
	userData, err := base64.StdEncoding.DecodeString(lo.FromPtr(data.UserData))
	image := lo.FromPtrOr(data.ImageId, "ami-")
	switch {
	case err != nil:
		return wire.Errorf("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	case len(userData) > maxUserData:
		return wire.Errorf("InvalidUserData.Malformed", "User data is limited to %d bytes", maxUserData)
	case utf8.RuneCountInString(description) > maxDescription:
		return wire.Errorf("InvalidParameterValue", "The version description has more than %d characters", maxDescription)
	case !strings.HasPrefix(image, "ami-") && !strings.HasPrefix(image, "resolve:ssm:"):
		return wire.Errorf("InvalidAMIID.Malformed", "The image ID '%s' is not valid. The expected format is ami-xxxxxxxx or ami-xxxxxxxxxxxxxxxxx.", image)
	}
	return nil
}

func (s *Service) createVersion(_ wire.Caller, in *sdk.CreateLaunchTemplateVersionInput) (*sdk.CreateLaunchTemplateVersionOutput, error) {
	return once(s, in.ClientToken, in, func() (*sdk.CreateLaunchTemplateVersionOutput, error) {
		template, source, err := s.resolve(reference(in.LaunchTemplateId, in.LaunchTemplateName, in.SourceVersion))
		if err != nil {
			return nil, err
		}
		data := wire.Convert[types.ResponseLaunchTemplateData](in.LaunchTemplateData)
		if in.SourceVersion != nil {
			data = wire.Overlay(withoutSnapshots(source.Data), data)
		}
		version, err := s.addVersion(template, lo.FromPtr(in.VersionDescription), data)
		if err != nil {
			return nil, err
		}
		return &sdk.CreateLaunchTemplateVersionOutput{LaunchTemplateVersion: new(s.describeVersion(template, version, in.ResolveAlias))}, nil
	})
}

// withoutSnapshots is what a new version inherits: EC2 silently drops the snapshots of block devices.
func withoutSnapshots(data types.ResponseLaunchTemplateData) types.ResponseLaunchTemplateData {
	data.BlockDeviceMappings = slices.Clone(data.BlockDeviceMappings)
	for i, mapping := range data.BlockDeviceMappings {
		if mapping.Ebs != nil {
			ebs := *mapping.Ebs
			ebs.SnapshotId = nil
			data.BlockDeviceMappings[i].Ebs = &ebs
		}
	}
	return data
}

func (s *Service) describeVersion(t *LaunchTemplate, v LaunchTemplateVersion, resolveAlias *bool) types.LaunchTemplateVersion {
	if id, err := s.resolveImage(v.ImageID()); err == nil && lo.FromPtr(resolveAlias) {
		v.Data.ImageId = lo.EmptyableToPtr(id)
	}
	return types.LaunchTemplateVersion{
		LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &v.Number, VersionDescription: lo.EmptyableToPtr(v.Description),
		DefaultVersion: new(v.Number == t.DefaultVersion), CreateTime: &v.created, LaunchTemplateData: &v.Data,
	}
}

type templateVersion struct {
	template *LaunchTemplate
	LaunchTemplateVersion
}

func (s *Service) describeVersions(caller wire.Caller, in *sdk.DescribeLaunchTemplateVersionsInput) (*sdk.DescribeLaunchTemplateVersionsOutput, error) {
	templates, err := s.templatesToDescribe(in)
	if err != nil {
		return nil, err
	}
	var found []templateVersion
	for _, template := range templates {
		versions, err := selectVersions(s.asRead(template), in)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			found = append(found, templateVersion{template, version})
		}
	}
	filters := filterable[templateVersion]{fields: map[string]func(templateVersion) string{
		"image-id":           templateVersion.ImageID,
		"instance-type":      func(v templateVersion) string { return string(v.Data.InstanceType) },
		"is-default-version": func(v templateVersion) string { return strconv.FormatBool(v.Number == v.template.DefaultVersion) },
	}}
	page, next, err := list(query{caller, templatePaging(), in.Filters, in.MaxResults, in.NextToken}, filters, found, func(v templateVersion) types.LaunchTemplateVersion {
		return s.describeVersion(v.template, v.LaunchTemplateVersion, in.ResolveAlias)
	})
	return &sdk.DescribeLaunchTemplateVersionsOutput{LaunchTemplateVersions: page, NextToken: next}, err
}

// templatesToDescribe returns the named template, or all of them when only $Latest or $Default is asked for.
func (s *Service) templatesToDescribe(in *sdk.DescribeLaunchTemplateVersionsInput) ([]*LaunchTemplate, error) {
	if in.LaunchTemplateId == nil && in.LaunchTemplateName == nil && len(in.Versions) > 0 && len(lo.Without(in.Versions, VersionLatest, VersionDefault)) == 0 {
		return s.visibleTemplates(), nil
	}
	template, err := s.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if !s.reached(template.visible) {
		return nil, templateNotFound(in.LaunchTemplateId, in.LaunchTemplateName)
	}
	return []*LaunchTemplate{template}, nil
}

// selectVersions returns the versions asked for, newest first.
func selectVersions(t *LaunchTemplate, in *sdk.DescribeLaunchTemplateVersionsInput) ([]LaunchTemplateVersion, error) {
	lowest, lowErr := strconv.ParseInt(lo.FromPtrOr(in.MinVersion, "1"), 10, 64)
	highest, highErr := strconv.ParseInt(lo.FromPtrOr(in.MaxVersion, strconv.Itoa(math.MaxInt32)), 10, 64)
	if lowErr != nil || highErr != nil {
		return nil, wire.Errorf("InvalidParameterValue", "MinVersion and MaxVersion must be numbers")
	}
	wanted := map[int64]bool{}
	for _, name := range in.Versions {
		version, err := t.Version(name)
		if err != nil {
			return nil, err
		}
		wanted[version.Number] = true
	}
	versions := lo.Filter(t.Versions, func(v LaunchTemplateVersion, _ int) bool {
		return (len(wanted) == 0 || wanted[v.Number]) && v.Number >= lowest && v.Number <= highest
	})
	slices.Reverse(versions)
	return versions, nil
}

// deleteVersions does not look at who uses a version, as EC2 does not.
func (s *Service) deleteVersions(_ wire.Caller, in *sdk.DeleteLaunchTemplateVersionsInput) (*sdk.DeleteLaunchTemplateVersionsOutput, error) {
	t, err := s.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	numbers := lo.FilterMap(in.Versions, func(name string, _ int) (int64, bool) {
		number, err := strconv.ParseInt(name, 10, 64)
		return number, err == nil
	})
	if len(numbers) != len(in.Versions) || len(numbers) == 0 || len(numbers) > maxDeletedVersions {
		return nil, wire.Errorf("InvalidParameterValue", "Specify from 1 to %d version numbers", maxDeletedVersions)
	}
	out := &sdk.DeleteLaunchTemplateVersionsOutput{}
	for _, number := range numbers {
		if failure := t.deleteVersion(number); failure != nil {
			out.UnsuccessfullyDeletedLaunchTemplateVersions = append(out.UnsuccessfullyDeletedLaunchTemplateVersions,
				types.DeleteLaunchTemplateVersionsResponseErrorItem{LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &number, ResponseError: failure})
			continue
		}
		out.SuccessfullyDeletedLaunchTemplateVersions = append(out.SuccessfullyDeletedLaunchTemplateVersions,
			types.DeleteLaunchTemplateVersionsResponseSuccessItem{LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, VersionNumber: &number})
	}
	return out, nil
}

func (t *LaunchTemplate) deleteVersion(number int64) *types.ResponseError {
	index := slices.IndexFunc(t.Versions, func(v LaunchTemplateVersion) bool { return v.Number == number })
	switch {
	case index < 0:
		return &types.ResponseError{Code: types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist, Message: new("The launch template version does not exist.")}
	case number == t.DefaultVersion:
		return &types.ResponseError{Code: types.LaunchTemplateErrorCodeUnexpectedError, Message: new("The default version cannot be deleted.")}
	}
	t.Versions = slices.Delete(t.Versions, index, index+1)
	return nil
}
