package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet/bootstrap"
)

const maxGroupSize = 1000

// GroupRequest describes a node group.
type GroupRequest struct {
	Name         string
	Size         int32
	Tags, Labels map[string]string
	Managed      bool
}

func newGroupCommand() *cobra.Command {
	var request GroupRequest
	cmd := &cobra.Command{
		Use:   "group NAME",
		Short: "Create an Auto Scaling group or a managed node group, on the latest AL2023",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the group one name, as in \"sandbox group system\"")
			}
			return nil
		},
	}
	cmd.Flags().Int32Var(&request.Size, "size", 2, "How many instances it has")
	cmd.Flags().StringToStringVar(&request.Tags, "tag", nil, "A tag of the group, as KEY=VALUE; may be repeated")
	cmd.Flags().StringToStringVar(&request.Labels, "label", nil, "A label of its nodes, as KEY=VALUE; may be repeated")
	cmd.Flags().BoolVar(&request.Managed, "managed", false, "Make it an EKS managed node group")
	return withHome(cmd, func(cmd *cobra.Command, h home, args []string) error {
		if request.Size < 0 || request.Size > maxGroupSize {
			return fmt.Errorf("--size is %d, use a number from 0 to %d", request.Size, maxGroupSize)
		}
		request.Name = args[0]
		return ask(cmd, h, "CreateGroup", request)
	})
}

// CreateGroup launches a group whose instances join the cluster.
func (c *Control) CreateGroup(r GroupRequest, reply *string) (err error) {
	if err := (bootstrap.Registration{Labels: r.Labels}).Validate(); err != nil {
		return err
	}
	kind := "Auto Scaling group"
	if r.Managed {
		kind = "managed node group"
		_, err = c.cloud.CreateNodeGroup(simaws.NodeGroupOptions{Name: r.Name, Size: r.Size, Tags: r.Tags, Labels: r.Labels})
	} else {
		_, err = c.cloud.CreateGroup(simaws.GroupOptions{Name: r.Name, Size: r.Size, Tags: r.Tags, Labels: r.Labels})
	}
	if err != nil {
		return fmt.Errorf("creating the %s, %w", kind, err)
	}
	*reply = fmt.Sprintf("Created the %s %q, of size %d.", kind, r.Name, r.Size)
	return nil
}
