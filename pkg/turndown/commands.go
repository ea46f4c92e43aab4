package turndown

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:/@+-]*$`)

// wakeCommands do by hand what waking does to each group.
func wakeCommands(cluster Cluster, records []v1alpha1.SleepingNodeGroup) []string {
	var commands []string
	for _, record := range records {
		size := record.Saved
		switch {
		case size == nil:
		case record.Kind == v1alpha1.NodeGroupKindManaged:
			commands = append(commands, fmt.Sprintf("aws eks update-nodegroup-config %s %s %s --scaling-config minSize=%d,maxSize=%d,desiredSize=%d",
				option("region", cluster.Region), option("cluster-name", cluster.Name), option("nodegroup-name", record.Name), size.Min, size.Max, size.Desired))
		default:
			commands = append(commands, fmt.Sprintf("aws autoscaling update-auto-scaling-group %s %s --min-size %d --max-size %d --desired-capacity %d",
				option("region", cluster.Region), option("auto-scaling-group-name", record.Name), size.Min, size.Max, size.Desired))
		}
	}
	// A warm pool would launch for a group that is not yet back, so these come last.
	for _, record := range records {
		if record.WarmPool != nil {
			commands = append(commands, warmPoolCommand(cluster, record.NodeGroupReference, *record.WarmPool))
		}
	}
	return commands
}

func warmPoolCommand(cluster Cluster, group v1alpha1.NodeGroupReference, pool v1alpha1.SavedWarmPool) string {
	region, eksGroup := option("region", cluster.Region), option("cluster-name", cluster.Name)+" "+option("nodegroup-name", group.Name)
	if pool.ManagedByEKS {
		// EKS takes one update at a time.
		return fmt.Sprintf("aws eks wait nodegroup-active %[1]s %[2]s && aws eks update-nodegroup-config %[1]s %[2]s --warm-pool-config minSize=%[3]d,maxGroupPreparedCapacity=%[4]d",
			region, eksGroup, pool.MinSize, pool.MaxGroupPreparedCapacity)
	}
	name := option("auto-scaling-group-name", group.Name)
	if group.Kind == v1alpha1.NodeGroupKindManaged {
		name = fmt.Sprintf(`--auto-scaling-group-name "$(aws eks describe-nodegroup %s %s --query 'nodegroup.resources.autoScalingGroups[0].name' --output text)"`, region, eksGroup)
	}
	return fmt.Sprintf("aws autoscaling put-warm-pool %s %s --min-size %d --max-group-prepared-capacity=%d %s --instance-reuse-policy ReuseOnScaleIn=%t",
		region, name, pool.MinSize, pool.MaxGroupPreparedCapacity, option("pool-state", cmp.Or(pool.PoolState, "Stopped")), pool.ReuseOnScaleIn)
}

// option keeps a value one word to the shell, and a value to the AWS CLI. A group's name can hold almost anything.
func option(name, value string) string {
	if plainWord.MatchString(value) {
		return fmt.Sprintf("--%s %s", name, value)
	}
	return fmt.Sprintf("--%s='%s'", name, strings.ReplaceAll(value, "'", `'\''`))
}
