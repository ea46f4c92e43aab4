package nodegroup

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const (
	codeResourceContention = "ResourceContention"
	codeRefreshInProgress  = "InstanceRefreshInProgress"
	codeScalingInProgress  = "ScalingActivityInProgress"
	codeResourceInUse      = "ResourceInUseException"
)

var (
	deniedCodes = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
	// The refresh in progress may be ours: the SDK repeats a request whose answer was lost.
	transientCodes = []string{codeResourceContention, codeRefreshInProgress, codeScalingInProgress, codeResourceInUse}
	// launchCheckDenial is in Auto Scaling's words or in EKS's.
	launchCheckDenial = regexp.MustCompile(`(?i)not authorized to (use|launch instances with this) launch template`)
	assumedRole       = regexp.MustCompile(`:assumed-role/([^/\s]+)/`)
)

// explain adds the command that fixes a denial. The script names the launch templates and roles that the groups have now.
func (p *Provider) explain(err error) error {
	err = parseError(err)
	if denial, ok := errors.AsType[*nodegroup.APIError](err); ok && denial.Denied {
		role := `"$CONTROLLER_ROLE"`
		if match := assumedRole.FindStringSubmatch(denial.Message); match != nil {
			role = words.Shell(match[1])
		}
		denial.Fix = fmt.Sprintf(`run in a checkout: aws iam put-role-policy --role-name %s --policy-name karpenter-lifecycle --policy-document "$(examples/nodegroup/iam-policy.sh %s)"`,
			role, words.Shell(p.clusterName))
	}
	return err
}

// parseError turns an SDK error into a *nodegroup.APIError. An error that is no answer from AWS passes through.
func parseError(err error) error {
	operation, isOperation := errors.AsType[*smithy.OperationError](err)
	answer, isAnswer := errors.AsType[smithy.APIError](err)
	if !isOperation || !isAnswer {
		return err
	}
	// EC2 ends a denial with a token that differs each time, and would rewrite the status at every poll.
	message, _, _ := strings.Cut(answer.ErrorMessage(), " Encoded authorization failure message:")
	explained := &nodegroup.APIError{
		Action:    strings.ToLower(strings.ReplaceAll(operation.Service(), " ", "")) + ":" + operation.Operation(),
		Code:      answer.ErrorCode(),
		Message:   message,
		Denied:    slices.Contains(deniedCodes, answer.ErrorCode()),
		Transient: transient(err, answer.ErrorCode()),
		Busy:      answer.ErrorCode() == codeResourceInUse,
	}
	// Auto Scaling and EKS try the launch template out as the caller, and do not say which permission was missing.
	if launchCheckDenial.MatchString(explained.Message) {
		explained.Denied = true
		explained.Action = "ec2:RunInstances, ec2:CreateTags or iam:PassRole for the launch template, which " + explained.Action + " checks"
	}
	return explained
}

func transient(err error, code string) bool {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.HTTPStatusCode() >= http.StatusInternalServerError {
		return true
	}
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	return throttled || slices.Contains(transientCodes, code)
}

// says reports whether AWS's answer has a phrase, for causes that share one code.
func says(err error, phrase string) bool {
	answer, ok := errors.AsType[*nodegroup.APIError](parseError(err))
	return ok && strings.Contains(strings.ToLower(answer.Message), strings.ToLower(phrase))
}

// hasCode reports whether AWS answered with one of the codes, before or after explain.
func hasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[*nodegroup.APIError](parseError(err))
	return ok && slices.Contains(codes, answer.Code)
}
