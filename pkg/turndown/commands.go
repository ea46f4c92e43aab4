package turndown

import (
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
	return commands
}

// option keeps a value one word to the shell, and a value to the AWS CLI. A group's name can hold almost anything.
func option(name, value string) string {
	if plainWord.MatchString(value) {
		return fmt.Sprintf("--%s %s", name, value)
	}
	return fmt.Sprintf("--%s='%s'", name, strings.ReplaceAll(value, "'", `'\''`))
}
