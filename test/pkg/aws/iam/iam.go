// Package iam simulates IAM's instance profiles, and evaluates the policies of the controller's role.
package iam

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// Service holds the instance profiles and the policies in force. Every role exists until it is deleted.
type Service struct {
	now func() time.Time

	mu           sync.Mutex
	profiles     map[string]types.InstanceProfile
	deletedRoles map[string]bool
	enforcing    bool
	statements   []statement
}

// New returns a service that enforces nothing.
func New(now func() time.Time) *Service {
	return &Service{now: now, profiles: map[string]types.InstanceProfile{}, deletedRoles: map[string]bool{}}
}

// API returns the service's operations.
func (s *Service) API() wire.API {
	return wire.API{Name: "iam", Protocol: wire.Query(), Access: access, Operations: map[string]wire.Operation{
		"GetRole":                       wire.Handle(s.getRole),
		"GetInstanceProfile":            wire.Handle(s.getProfile),
		"ListInstanceProfiles":          wire.Handle(s.listProfiles),
		"CreateInstanceProfile":         wire.Handle(s.createProfile),
		"DeleteInstanceProfile":         wire.Handle(s.deleteProfile),
		"TagInstanceProfile":            wire.Handle(s.tagProfile),
		"AddRoleToInstanceProfile":      wire.Handle(s.addRole),
		"RemoveRoleFromInstanceProfile": wire.Handle(s.removeRole),
	}}
}

// RoleARN returns the ARN of a role of the account.
func RoleARN(name string) string {
	return "arn:aws:iam::" + wire.AccountID + ":role/" + name
}

// DeleteRole makes a role cease to exist.
func (s *Service) DeleteRole(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deletedRoles[name] = true
}

// PutInstanceProfile creates or replaces an instance profile that holds the role.
func (s *Service) PutInstanceProfile(name, role string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	profile := s.newProfile(name, "/")
	profile.Roles = []types.Role{s.newRole(role)}
	s.profiles[name] = profile
}

// ProfileRole returns the ARN of the role in an instance profile, which is given by name or ARN.
func (s *Service) ProfileRole(reference string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	roles := s.profiles[reference[strings.LastIndex(reference, "/")+1:]].Roles
	return lo.FromPtr(lo.FirstOrEmpty(roles).Arn), len(roles) > 0
}

func (s *Service) newRole(name string) types.Role {
	return types.Role{RoleName: &name, RoleId: new(wire.NewID("AROA")), Arn: new(RoleARN(name)), Path: new("/"), CreateDate: new(s.now())}
}

func (s *Service) newProfile(name, path string) types.InstanceProfile {
	return types.InstanceProfile{
		InstanceProfileName: &name, InstanceProfileId: new(wire.NewID("AIPA")), Path: &path,
		Arn: new(profileARN(path, name)), CreateDate: new(s.now()),
	}
}

func (s *Service) getRole(_ wire.Caller, in *sdk.GetRoleInput) (*sdk.GetRoleOutput, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := lo.FromPtr(in.RoleName)
	if s.deletedRoles[name] {
		return nil, noSuchRole(name)
	}
	return &sdk.GetRoleOutput{Role: new(s.newRole(name))}, nil
}

func (s *Service) getProfile(_ wire.Caller, in *sdk.GetInstanceProfileInput) (*sdk.GetInstanceProfileOutput, error) {
	out := &sdk.GetInstanceProfileOutput{}
	return out, s.withProfile(in.InstanceProfileName, func(profile types.InstanceProfile) error {
		out.InstanceProfile = &profile
		return nil
	})
}

func (s *Service) listProfiles(caller wire.Caller, in *sdk.ListInstanceProfilesInput) (*sdk.ListInstanceProfilesOutput, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := lo.FilterMap(slices.Sorted(maps.Keys(s.profiles)), func(name string, _ int) (types.InstanceProfile, bool) {
		profile := s.profiles[name]
		profile.Tags = nil // IAM's listings leave tags out.
		return profile, strings.HasPrefix(*profile.Path, lo.FromPtr(in.PathPrefix))
	})
	paging := wire.Paging{Min: 1, Max: 1000, Default: 100, SizeCode: "ValidationError", TokenCode: "ValidationError"}
	page, next, err := wire.Page(caller, paging, found, in.MaxItems, in.Marker)
	return &sdk.ListInstanceProfilesOutput{InstanceProfiles: page, Marker: next, IsTruncated: next != nil}, err
}

func (s *Service) createProfile(_ wire.Caller, in *sdk.CreateInstanceProfileInput) (*sdk.CreateInstanceProfileOutput, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := lo.FromPtr(in.InstanceProfileName)
	if len(name) < 1 || len(name) > 128 {
		return nil, wire.Errorf("ValidationError", "Value at 'instanceProfileName' failed to satisfy constraint: Member must have length from 1 to 128")
	}
	if _, exists := s.profiles[name]; exists {
		return nil, wire.Errorf("EntityAlreadyExists", "Instance Profile %s already exists.", name).WithStatus(http.StatusConflict)
	}
	profile := s.newProfile(name, lo.FromPtrOr(in.Path, "/"))
	profile.Tags = in.Tags
	s.profiles[name] = profile
	return &sdk.CreateInstanceProfileOutput{InstanceProfile: &profile}, nil
}

func (s *Service) deleteProfile(_ wire.Caller, in *sdk.DeleteInstanceProfileInput) (*sdk.DeleteInstanceProfileOutput, error) {
	return &sdk.DeleteInstanceProfileOutput{}, s.withProfile(in.InstanceProfileName, func(profile types.InstanceProfile) error {
		if len(profile.Roles) > 0 {
			return wire.Errorf("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.").WithStatus(http.StatusConflict)
		}
		delete(s.profiles, *profile.InstanceProfileName)
		return nil
	})
}

func (s *Service) tagProfile(_ wire.Caller, in *sdk.TagInstanceProfileInput) (*sdk.TagInstanceProfileOutput, error) {
	return &sdk.TagInstanceProfileOutput{}, s.withProfile(in.InstanceProfileName, func(profile types.InstanceProfile) error {
		profile.Tags = lo.UniqBy(slices.Concat(in.Tags, profile.Tags), func(tag types.Tag) string { return lo.FromPtr(tag.Key) })
		s.profiles[*profile.InstanceProfileName] = profile
		return nil
	})
}

func (s *Service) addRole(_ wire.Caller, in *sdk.AddRoleToInstanceProfileInput) (*sdk.AddRoleToInstanceProfileOutput, error) {
	return &sdk.AddRoleToInstanceProfileOutput{}, s.withProfile(in.InstanceProfileName, func(profile types.InstanceProfile) error {
		role := lo.FromPtr(in.RoleName)
		if s.deletedRoles[role] {
			return noSuchRole(role)
		}
		if len(profile.Roles) > 0 {
			return wire.Errorf("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1").WithStatus(http.StatusConflict)
		}
		profile.Roles = []types.Role{s.newRole(role)}
		s.profiles[*profile.InstanceProfileName] = profile
		return nil
	})
}

func (s *Service) removeRole(_ wire.Caller, in *sdk.RemoveRoleFromInstanceProfileInput) (*sdk.RemoveRoleFromInstanceProfileOutput, error) {
	return &sdk.RemoveRoleFromInstanceProfileOutput{}, s.withProfile(in.InstanceProfileName, func(profile types.InstanceProfile) error {
		if len(profile.Roles) == 0 || *profile.Roles[0].RoleName != lo.FromPtr(in.RoleName) {
			return noSuchRole(lo.FromPtr(in.RoleName))
		}
		profile.Roles = nil
		s.profiles[*profile.InstanceProfileName] = profile
		return nil
	})
}

func (s *Service) withProfile(name *string, use func(types.InstanceProfile) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	profile, ok := s.profiles[lo.FromPtr(name)]
	if !ok {
		return wire.Errorf("NoSuchEntity", "Instance Profile %s cannot be found.", lo.FromPtr(name)).WithStatus(http.StatusNotFound)
	}
	return use(profile)
}

func noSuchRole(name string) error {
	return wire.Errorf("NoSuchEntity", "The role with name %s cannot be found.", name).WithStatus(http.StatusNotFound)
}

func profileARN(path, name string) string {
	return "arn:aws:iam::" + wire.AccountID + ":instance-profile" + path + name
}

func access(input any) ([]wire.Access, error) {
	switch in := input.(type) {
	case *sdk.GetRoleInput:
		return []wire.Access{{Resource: RoleARN(lo.FromPtr(in.RoleName))}}, nil
	case *sdk.AddRoleToInstanceProfileInput:
		return []wire.Access{
			{Resource: profileARN("/", lo.FromPtr(in.InstanceProfileName))},
			PassRole(RoleARN(lo.FromPtr(in.RoleName))),
		}, nil
	}
	return nil, nil
}

// PassRole is the permission to hand a role to instances.
func PassRole(roleARN string) wire.Access {
	return wire.Access{Action: "iam:PassRole", Resource: roleARN, Context: map[string]string{"iam:PassedToService": "ec2.amazonaws.com"}}
}
