package ec2

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// The two names for a version that are resolved at each launch.
const (
	VersionLatest  = "$Latest"
	VersionDefault = "$Default"
)

var templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)

// LaunchTemplate is a launch template with the versions that it still has, oldest first.
type LaunchTemplate struct {
	ID, Name       string
	Tags           map[string]string
	DefaultVersion int64
	Versions       []LaunchTemplateVersion

	lastNumber       int64
	created, visible time.Time
}

// TemplateReference names a version of a launch template, by id or by name. No version means the default one.
type TemplateReference struct {
	ID, Name, Version string
}

// Latest returns the newest version.
func (t LaunchTemplate) Latest() LaunchTemplateVersion {
	return t.Versions[len(t.Versions)-1]
}

// Version resolves a number, $Latest or $Default.
func (t LaunchTemplate) Version(name string) (LaunchTemplateVersion, error) {
	switch name {
	case VersionLatest:
		return t.Latest(), nil
	case VersionDefault, "":
		name = strconv.FormatInt(t.DefaultVersion, 10)
	}
	if version, ok := lo.Find(t.Versions, func(v LaunchTemplateVersion) bool { return strconv.FormatInt(v.Number, 10) == name }); ok {
		return version, nil
	}
	return LaunchTemplateVersion{}, wire.Errorf("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", name, t.ID)
}

// LaunchTemplates returns the launch templates, oldest first.
func (s *Service) LaunchTemplates() []LaunchTemplate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.Map(s.templates, func(t *LaunchTemplate, _ int) LaunchTemplate { return t.snapshot() })
}

// Resolve returns the launch template and the version that a reference stands for now.
func (s *Service) Resolve(reference TemplateReference) (LaunchTemplate, LaunchTemplateVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	template, version, err := s.resolve(reference)
	if err != nil {
		return LaunchTemplate{}, version, err
	}
	return template.snapshot(), version, nil
}

// CreateLaunchTemplate adds a launch template with one version.
func (s *Service) CreateLaunchTemplate(name string, tags map[string]string, data types.ResponseLaunchTemplateData) (LaunchTemplate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	template, err := s.addTemplate(name, "", tags, data)
	if err != nil {
		return LaunchTemplate{}, err
	}
	return template.snapshot(), nil
}

func (t *LaunchTemplate) snapshot() LaunchTemplate {
	snapshot := *t
	snapshot.Versions = slices.Clone(t.Versions)
	return snapshot
}

func (t *LaunchTemplate) arn() string {
	return wire.ARN("ec2", "launch-template/"+t.ID)
}

func (s *Service) resolve(reference TemplateReference) (*LaunchTemplate, LaunchTemplateVersion, error) {
	template, err := s.findTemplate(lo.EmptyableToPtr(reference.ID), lo.EmptyableToPtr(reference.Name))
	if err != nil {
		return nil, LaunchTemplateVersion{}, err
	}
	version, err := template.Version(reference.Version)
	return template, version, err
}

func (s *Service) findTemplate(id, name *string) (*LaunchTemplate, error) {
	switch {
	case id != nil && name != nil:
		return nil, wire.Errorf("InvalidParameterCombination", "Either provide launch template ID or launch template name, but not both.")
	case id == nil && name == nil:
		return nil, wire.Errorf("MissingParameter", "The request must contain the parameter launchTemplateName or launchTemplateId")
	}
	if template, ok := lo.Find(s.templates, func(t *LaunchTemplate) bool { return t.ID == lo.FromPtr(id) || t.Name == lo.FromPtr(name) }); ok {
		return template, nil
	}
	return nil, templateNotFound(id, name)
}

func templateNotFound(id, name *string) error {
	if id != nil {
		return wire.Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", *id)
	}
	return wire.Errorf("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", *name)
}

func (s *Service) addTemplate(name, description string, tags map[string]string, data types.ResponseLaunchTemplateData) (*LaunchTemplate, error) {
	if !templateName.MatchString(name) {
		return nil, wire.Errorf("InvalidLaunchTemplateName.MalformedException", "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.")
	}
	if _, err := s.findTemplate(nil, &name); err == nil {
		return nil, wire.Errorf("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	if err := validateTags(tags); err != nil {
		return nil, err
	}
	template := &LaunchTemplate{ID: wire.NewID("lt"), Name: name, Tags: lo.Assign(tags), DefaultVersion: 1, created: s.deps.Now(), visible: s.visibleFrom()}
	if _, err := s.addVersion(template, description, data); err != nil {
		return nil, err
	}
	s.templates = append(s.templates, template)
	return template, nil
}

func (s *Service) createTemplate(_ wire.Caller, in *sdk.CreateLaunchTemplateInput) (*sdk.CreateLaunchTemplateOutput, error) {
	return once(s, in.ClientToken, in, func() (*sdk.CreateLaunchTemplateOutput, error) {
		tags := tagsFor(types.ResourceTypeLaunchTemplate, in.TagSpecifications)
		data := wire.Convert[types.ResponseLaunchTemplateData](in.LaunchTemplateData)
		template, err := s.addTemplate(lo.FromPtr(in.LaunchTemplateName), lo.FromPtr(in.VersionDescription), tags, data)
		if err != nil {
			return nil, err
		}
		return &sdk.CreateLaunchTemplateOutput{LaunchTemplate: new(template.describe())}, nil
	})
}

func (s *Service) describeTemplates(caller wire.Caller, in *sdk.DescribeLaunchTemplatesInput) (*sdk.DescribeLaunchTemplatesOutput, error) {
	name := func(t *LaunchTemplate) string { return t.Name }
	templates, err := named(s.visibleTemplates(), in.LaunchTemplateIds, func(t *LaunchTemplate) string { return t.ID }, "InvalidLaunchTemplateId.NotFound")
	if err != nil {
		return nil, err
	}
	if templates, err = named(templates, in.LaunchTemplateNames, name, "InvalidLaunchTemplateName.NotFoundException"); err != nil {
		return nil, err
	}
	filters := filterable[*LaunchTemplate]{
		tags:   func(t *LaunchTemplate) map[string]string { return t.Tags },
		fields: map[string]func(*LaunchTemplate) string{"launch-template-name": name},
	}
	page, next, err := list(query{caller, templatePaging(), in.Filters, in.MaxResults, in.NextToken}, filters, templates, func(t *LaunchTemplate) types.LaunchTemplate {
		return s.asRead(t).describe()
	})
	return &sdk.DescribeLaunchTemplatesOutput{LaunchTemplates: page, NextToken: next}, err
}

func (s *Service) visibleTemplates() []*LaunchTemplate {
	return lo.Filter(s.templates, func(t *LaunchTemplate, _ int) bool { return s.reached(t.visible) })
}

// asRead returns a template without the versions that reads do not show yet.
func (s *Service) asRead(t *LaunchTemplate) *LaunchTemplate {
	read := *t
	read.Versions = lo.Filter(t.Versions, func(v LaunchTemplateVersion, _ int) bool { return s.reached(v.visible) || v.Number == t.DefaultVersion })
	return &read
}

func (s *Service) modifyTemplate(_ wire.Caller, in *sdk.ModifyLaunchTemplateInput) (*sdk.ModifyLaunchTemplateOutput, error) {
	return once(s, in.ClientToken, in, func() (*sdk.ModifyLaunchTemplateOutput, error) {
		template, version, err := s.resolve(reference(in.LaunchTemplateId, in.LaunchTemplateName, in.DefaultVersion))
		if err != nil {
			return nil, err
		}
		template.DefaultVersion = version.Number
		return &sdk.ModifyLaunchTemplateOutput{LaunchTemplate: new(template.describe())}, nil
	})
}

func (s *Service) deleteTemplate(_ wire.Caller, in *sdk.DeleteLaunchTemplateInput) (*sdk.DeleteLaunchTemplateOutput, error) {
	template, err := s.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	s.templates = lo.Without(s.templates, template)
	return &sdk.DeleteLaunchTemplateOutput{LaunchTemplate: new(template.describe())}, nil
}

func (t *LaunchTemplate) describe() types.LaunchTemplate {
	return types.LaunchTemplate{
		LaunchTemplateId: &t.ID, LaunchTemplateName: &t.Name, CreateTime: &t.created, Tags: tagList(t.Tags),
		DefaultVersionNumber: new(t.DefaultVersion), LatestVersionNumber: new(t.Latest().Number),
	}
}

func reference(id, name, version *string) TemplateReference {
	return TemplateReference{ID: lo.FromPtr(id), Name: lo.FromPtr(name), Version: lo.FromPtr(version)}
}

func templatePaging() wire.Paging {
	p := paging(1, 200)
	p.Default = p.Max
	return p
}
