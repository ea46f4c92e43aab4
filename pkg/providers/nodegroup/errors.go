package nodegroup

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const (
	codeResourceContention = "ResourceContention"
	codeRefreshInProgress  = "InstanceRefreshInProgress"
)

var deniedCodes = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}

// explain turns an SDK error into a *nodegroup.APIError. An error that is no answer from AWS passes through.
func explain(err error) error {
	operation, isOperation := errors.AsType[*smithy.OperationError](err)
	answer, isAnswer := errors.AsType[smithy.APIError](err)
	if !isOperation || !isAnswer {
		return err
	}
	explained := &nodegroup.APIError{
		Action:    strings.ToLower(strings.ReplaceAll(operation.Service(), " ", "")) + ":" + operation.Operation(),
		Code:      answer.ErrorCode(),
		Message:   answer.ErrorMessage(),
		Denied:    slices.Contains(deniedCodes, answer.ErrorCode()),
		Transient: transient(err, answer.ErrorCode()),
	}
	// Auto Scaling and EKS try the launch template out as the caller, and do not say which permission was missing.
	if strings.Contains(strings.ToLower(explained.Message), "not authorized to use launch template") {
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
	// The refresh in progress may be ours: the SDK repeats a request whose answer was lost.
	return throttled || code == codeResourceContention || code == codeRefreshInProgress
}

// hasCode reports whether AWS answered with one of the codes, before or after explain.
func hasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[*nodegroup.APIError](explain(err))
	return ok && slices.Contains(codes, answer.Code)
}
