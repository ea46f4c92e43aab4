package nodegroup

import "strings"

// TemplateVersion is one version of a launch template. AWS never changes it.
type TemplateVersion struct {
	Number int64
	// ImageID is an AMI, a reference that starts with resolve:ssm:, or nothing.
	ImageID      string
	InstanceType string
	Volumes      []Volume
	// Digest is equal among versions that differ only in their image.
	Digest uint64
	// Ours is set if this cluster's controller made the version.
	Ours bool
	// Default is set if it was the template's default version when it was read.
	Default bool
}

// ImageFromSSM reports whether the image is looked up at each launch.
func (v TemplateVersion) ImageFromSSM() bool { return strings.HasPrefix(v.ImageID, "resolve:ssm:") }

// Volume is an EBS volume of an image or a launch template.
type Volume struct {
	Device string
	// SizeGiB is zero if a template leaves it to the image.
	SizeGiB    int32
	SnapshotID string
}

// VersionChange leads from one version of a launch template to one that differs only in its image.
type VersionChange struct {
	Source  TemplateVersion
	ImageID string
	// Existing is the number of a version that will do. If it is zero, one has to be created.
	Existing int64
	// Newest is the template's highest version number. Two attempts that saw the same one create a single version.
	Newest int64
}

// Floating reports whether AWS resolves the version at each launch.
func (r TemplateReference) Floating() bool {
	return r.Version == VersionLatest || r.Version == VersionDefault
}

// Templates returns every launch template that the group launches from.
func (l Launch) Templates() []TemplateReference {
	return append([]TemplateReference{l.Template}, l.OverrideTemplates...)
}
