package eks

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// update cannot be cancelled or paused. It is either a change of configuration or a roll.
type update struct {
	types.Update
	token  string
	config *sdk.UpdateNodegroupConfigInput
	roll   *roll
	// request is the input, to compare with a retry's.
	request string
}

func (n *nodeGroup) activeUpdate() *update {
	if u := lo.LastOrEmpty(n.updates); u != nil && u.Status == types.UpdateStatusInProgress {
		return u
	}
	return nil
}

func (n *nodeGroup) requireIdle() error {
	if u := n.activeUpdate(); u != nil {
		return inUse("Nodegroup cannot be updated as it is currently not in Active State: update %s is in progress", *u.Id)
	}
	return nil
}

// begin starts the update that prepare returns, unless the token has been seen, in which case it returns that update.
func begin[I any](n *nodeGroup, token *string, in *I, prepare func() (*update, error)) (*types.Update, error) {
	// The API model does not have these limits, but EKS enforces them.
	if token != nil && (len(*token) < 33 || len(*token) > 126) {
		return nil, invalid("The client request token parameter must be between 33 and 126 characters.")
	}
	request := string(lo.Must(json.Marshal(in)))
	if earlier, ok := lo.Find(n.updates, func(u *update) bool { return u.token != "" && u.token == lo.FromPtr(token) }); ok {
		if earlier.request != request {
			return nil, invalid("The client request token %s was already used with different parameters", *token)
		}
		return new(earlier.Update), nil
	}
	if err := n.requireIdle(); err != nil {
		return nil, err
	}
	u, err := prepare()
	if err != nil {
		return nil, err
	}
	u.Id, u.Status, u.CreatedAt = new(wire.NewUUID()), types.UpdateStatusInProgress, new(n.service.deps.Now())
	u.token, u.request = lo.FromPtr(token), request
	n.updates, n.Status = append(n.updates, u), types.NodegroupStatusUpdating
	return new(u.Update), nil
}

// end leaves the node group active even after a failure: only the update tells.
func (n *nodeGroup) end(u *update, failures ...types.ErrorDetail) {
	u.Status, u.Errors = lo.Ternary(len(failures) == 0, types.UpdateStatusSuccessful, types.UpdateStatusFailed), failures
	n.Status, n.ModifiedAt = types.NodegroupStatusActive, new(n.service.deps.Now())
	n.service.changes++
}

var passableIssues = []types.NodegroupIssueCode{
	types.NodegroupIssueCodeAsgInstanceLaunchFailures, types.NodegroupIssueCodeInstanceLimitExceeded, types.NodegroupIssueCodeInsufficientFreeAddresses,
	types.NodegroupIssueCodeClusterUnreachable, types.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch,
}

func (n *nodeGroup) updateVersion(caller wire.Caller, in *sdk.UpdateNodegroupVersionInput) (*sdk.UpdateNodegroupVersionOutput, error) {
	started, err := begin(n, in.ClientRequestToken, in, func() (*update, error) {
		if slices.ContainsFunc(n.Health.Issues, func(issue types.Issue) bool { return !slices.Contains(passableIssues, issue.Code) }) {
			return nil, wire.Errorf("InvalidRequestException", "Nodegroup health has issues other than %v", passableIssues)
		}
		to, err := n.resolveUpdate(caller, in)
		params := map[types.UpdateParamType]*string{}
		if to.amiType != types.AMITypesCustom {
			params[types.UpdateParamTypeVersion], params[types.UpdateParamTypeReleaseVersion] = &to.kubernetesVersion, &to.releaseVersion
		}
		if to.source != nil {
			params[types.UpdateParamTypeLaunchTemplateName], params[types.UpdateParamTypeLaunchTemplateVersion] = to.source.Name, to.source.Version
		}
		return &update{
			Update: types.Update{Type: types.UpdateTypeVersionUpdate, Params: paramList(params)},
			roll:   &roll{nodeGroup: n, to: to, force: in.Force},
		}, err
	})
	return &sdk.UpdateNodegroupVersionOutput{Update: started}, err
}

func (n *nodeGroup) updateConfig(_ wire.Caller, in *sdk.UpdateNodegroupConfigInput) (*sdk.UpdateNodegroupConfigOutput, error) {
	started, err := begin(n, in.ClientRequestToken, in, func() (*update, error) {
		if in.ScalingConfig == nil && in.UpdateConfig == nil && in.WarmPoolConfig == nil {
			return nil, cmp.Or(wire.Refuse(in, unsimulatedConfig...), invalid("No changes needed"))
		}
		scaling := lo.FromPtr(in.ScalingConfig)
		params := lo.MapValues(lo.OmitByValues(map[types.UpdateParamType]*int32{
			types.UpdateParamTypeMinSize: scaling.MinSize, types.UpdateParamTypeMaxSize: scaling.MaxSize, types.UpdateParamTypeDesiredSize: scaling.DesiredSize,
			types.UpdateParamTypeMaxUnavailable:           lo.FromPtr(in.UpdateConfig).MaxUnavailable,
			types.UpdateParamTypeMaxUnavailablePercentage: lo.FromPtr(in.UpdateConfig).MaxUnavailablePercentage,
		}, []*int32{nil}), func(value *int32, _ types.UpdateParamType) *string { return new(strconv.Itoa(int(*value))) })
		return &update{Update: types.Update{Type: types.UpdateTypeConfigUpdate, Params: paramList(params)}, config: in},
			cmp.Or(wire.Refuse(in, unsimulatedConfig...), validateScaling(n.scalingAfter(in)), validateUpdateConfig(in.UpdateConfig))
	})
	return &sdk.UpdateNodegroupConfigOutput{Update: started}, err
}

var unsimulatedConfig = []string{"Labels", "Taints", "NodeRepairConfig"}

// scalingAfter fills what the update leaves out from the node group's description, which may lag behind its group.
func (n *nodeGroup) scalingAfter(in *sdk.UpdateNodegroupConfigInput) types.NodegroupScalingConfig {
	return wire.Overlay(*n.ScalingConfig, lo.FromPtr(in.ScalingConfig))
}

// applyConfig succeeds once the Auto Scaling group has been told, without waiting for its instances.
func (n *nodeGroup) applyConfig(u *update) {
	if u.config.ScalingConfig != nil {
		scaling := n.scalingAfter(u.config)
		if err := n.updateGroup(assdk.UpdateAutoScalingGroupInput{MinSize: scaling.MinSize, MaxSize: scaling.MaxSize, DesiredCapacity: u.config.ScalingConfig.DesiredSize}); err != nil {
			n.end(u, failure(types.ErrorCodeUnknown, wire.AsError(err).Message))
			return
		}
		n.ScalingConfig = &scaling
	}
	if err := n.applyWarmPool(u.config.WarmPoolConfig); err != nil {
		n.end(u, failure(types.ErrorCodeUnknown, wire.AsError(err).Message))
		return
	}
	n.UpdateConfig = cmp.Or(u.config.UpdateConfig, n.UpdateConfig)
	n.end(u)
}

func failure(code types.ErrorCode, message string, resources ...string) types.ErrorDetail {
	return types.ErrorDetail{ErrorCode: code, ErrorMessage: &message, ResourceIds: resources}
}

func paramList(params map[types.UpdateParamType]*string) []types.UpdateParam {
	return lo.Map(slices.Sorted(maps.Keys(params)), func(kind types.UpdateParamType, _ int) types.UpdateParam {
		return types.UpdateParam{Type: kind, Value: params[kind]}
	})
}

// validateScaling does not move the desired size into the bounds, as Auto Scaling would.
func validateScaling(scaling types.NodegroupScalingConfig) error {
	switch lowest, highest, desired := *scaling.MinSize, *scaling.MaxSize, *scaling.DesiredSize; {
	case lowest < 0 || highest < 1:
		return invalid("minSize must be at least 0, and maxSize at least 1")
	case lowest > desired:
		return invalid("Minimum capacity %d can't be greater than desired size %d", lowest, desired)
	case desired > highest:
		return invalid("desired capacity %d can't be greater than max size %d", desired, highest)
	}
	return nil
}

func validateUpdateConfig(config *types.NodegroupUpdateConfig) error {
	limits := lo.Compact([]*int32{lo.FromPtr(config).MaxUnavailable, lo.FromPtr(config).MaxUnavailablePercentage})
	if config != nil && (len(limits) != 1 || *limits[0] < 1 || *limits[0] > 100) {
		return invalid("Specify either maxUnavailable or maxUnavailablePercentage, from 1 to 100")
	}
	return nil
}

func (n *nodeGroup) describeUpdate(_ wire.Caller, in *sdk.DescribeUpdateInput) (*sdk.DescribeUpdateOutput, error) {
	u, ok := lo.Find(n.updates, func(u *update) bool { return *u.Id == lo.FromPtr(in.UpdateId) })
	if !ok {
		return nil, notFound("No update found for ID: %s", lo.FromPtr(in.UpdateId))
	}
	return &sdk.DescribeUpdateOutput{Update: new(u.Update)}, nil
}

// listUpdates sorts by the random ids, because EKS promises no order.
func (n *nodeGroup) listUpdates(caller wire.Caller, in *sdk.ListUpdatesInput) (*sdk.ListUpdatesOutput, error) {
	ids := lo.Map(n.updates, func(u *update, _ int) string { return *u.Id })
	slices.Sort(ids)
	page, next, err := wire.Page(caller, paging(), ids, in.MaxResults, in.NextToken)
	return &sdk.ListUpdatesOutput{UpdateIds: page, NextToken: next}, err
}
