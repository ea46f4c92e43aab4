package apis

// UserDataSecretLabelKey, set to "true" on a Secret in the controller's namespace, lets templates read it.
const UserDataSecretLabelKey = Group + "/userdata"

// Reasons for an EC2NodeClass's ValidationSucceeded condition and a NodeClaim's Launched condition.
const (
	ReasonUserDataTemplateInvalid       = "UserDataTemplateInvalid"
	ReasonUserDataTemplateLimitExceeded = "UserDataTemplateLimitExceeded"
	ReasonUserDataRequirementFailed     = "UserDataRequirementFailed"
	ReasonUserDataSecretUnavailable     = "UserDataSecretUnavailable"
	// ReasonUserDataSizeLimitExceeded is also what upstream reports when EC2 refuses the size.
	ReasonUserDataSizeLimitExceeded = "UserDataSizeLimitExceeded"
	ReasonClusterEndpointUnknown    = "ClusterEndpointUnknown"
)

// Reasons for Warning events about user data.
const (
	ReasonUserDataMarkerMissing         = "UserDataMarkerMissing"
	ReasonUserDataTaintMissing          = "UserDataTaintMissing"
	ReasonUserDataKubeletSettingsUnused = "UserDataKubeletSettingsUnused"
	ReasonUserDataMalformed             = "UserDataMalformed"
	ReasonUserDataRenderFailed          = "UserDataRenderFailed"
)
