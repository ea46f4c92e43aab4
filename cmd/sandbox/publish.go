package main

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

func newPublishCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "publish", Short: "Publish an AMI release, as AWS would", Args: cobra.NoArgs}
	family := cmd.Flags().String("family", string(simaws.AL2023), fmt.Sprintf("One of %v", simaws.Families()))
	version := cmd.Flags().String("version", "", "As an alias writes it, such as v20270115 (default the next one)")
	broken := cmd.Flags().Bool("broken", false, "Its instances boot, but never join the cluster")
	return withHome(cmd, func(cmd *cobra.Command, h home, _ []string) error {
		named := lo.FindOrElse(simaws.Families(), simaws.Family(*family), func(f simaws.Family) bool { return strings.EqualFold(string(f), *family) })
		return ask(cmd, h, "Publish", simaws.ReleaseOptions{Family: named, Version: *version, Broken: *broken})
	})
}

// Publish makes a release the latest of its family.
func (c *Control) Publish(options simaws.ReleaseOptions, reply *string) error {
	release, err := c.cloud.Publish(options)
	if err != nil {
		return err
	}
	*reply = fmt.Sprintf("Published %s@%s%s. Its standard x86_64 image is %s.",
		strings.ToLower(string(release.Family)), release.Version, lo.Ternary(options.Broken, ", which is broken", ""), release.ImageID())
	return nil
}
