package plugin

import (
	"fmt"
	"io"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

func writeSavings(out io.Writer, schedule inspect.ScheduleSummary) {
	amount := func(saved *v1alpha1.SavedAmount) string {
		return fmt.Sprintf("$%.2f (%.1f node-hours)", lo.FromPtr(saved).Dollars.Float(), lo.FromPtr(saved).NodeHours.Float())
	}
	savings := lo.FromPtr(schedule.Savings)
	if savings.Total != nil {
		fmt.Fprintf(out, "%s saved about %s %s, and %s in all\n",
			schedule.Name, amount(savings.LastNight), lo.Ternary(savings.Tonight == nil, "last night", "so far tonight"), amount(savings.Total))
	}
	if savings.MonthlyEstimate != nil {
		fmt.Fprintf(out, "%s would save about %s a month\n", schedule.Name, amount(savings.MonthlyEstimate))
	}
}
