package autoscaling

import (
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const (
	processLaunch           = "Launch"
	processTerminate        = "Terminate"
	processHealthCheck      = "HealthCheck"
	processReplaceUnhealthy = "ReplaceUnhealthy"
	processInstanceRefresh  = "InstanceRefresh"
	processScheduledActions = "ScheduledActions"
)

var processes = []string{
	processLaunch, processTerminate, processHealthCheck, processReplaceUnhealthy, processInstanceRefresh, processScheduledActions,
	"AddToLoadBalancer", "AlarmNotification", "AZRebalance",
}

func (g *group) suspended(process string) bool {
	return slices.ContainsFunc(g.config.SuspendedProcesses, func(p types.SuspendedProcess) bool { return *p.ProcessName == process })
}

func (g *group) suspend(process, reason string) {
	if !g.suspended(process) {
		g.config.SuspendedProcesses = append(slices.Clip(g.config.SuspendedProcesses), types.SuspendedProcess{
			ProcessName: &process, SuspensionReason: new(reason + " at " + wire.FormatTime(g.now())),
		})
	}
}

func (g *group) suspendProcesses(_ wire.Caller, in *sdk.SuspendProcessesInput) (*sdk.SuspendProcessesOutput, error) {
	if err := validateProcesses(in.ScalingProcesses); err != nil {
		return nil, err
	}
	for _, process := range processes {
		if among(in.ScalingProcesses, process) {
			g.suspend(process, "User suspended")
		}
	}
	return &sdk.SuspendProcessesOutput{}, nil
}

func (g *group) resumeProcesses(_ wire.Caller, in *sdk.ResumeProcessesInput) (*sdk.ResumeProcessesOutput, error) {
	if err := validateProcesses(in.ScalingProcesses); err != nil {
		return nil, err
	}
	g.config.SuspendedProcesses = lo.Reject(g.config.SuspendedProcesses, func(p types.SuspendedProcess, _ int) bool {
		return among(in.ScalingProcesses, *p.ProcessName)
	})
	return &sdk.ResumeProcessesOutput{}, nil
}

func validateProcesses(names []string) error {
	if unknown := lo.Without(names, processes...); len(unknown) > 0 {
		return invalid("Invalid process name: %s", unknown[0])
	}
	return nil
}
