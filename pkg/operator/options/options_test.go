package options_test

import (
	"flag"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/options"
)

func TestOptions(t *testing.T) {
	for name, test := range map[string]struct {
		watchVariable, pollVariable string
		args                        []string
		watch, poll                 time.Duration
		message                     string
	}{
		"defaults":            {watch: time.Minute, poll: time.Minute},
		"variables":           {watchVariable: "1d", pollVariable: " 5s ", watch: 24 * time.Hour, poll: 5 * time.Second},
		"a flag wins":         {watchVariable: "1h", args: []string{"--ami-watch-interval=1s"}, watch: time.Second, poll: time.Minute},
		"the watcher off":     {watchVariable: "0", poll: time.Minute},
		"a mistyped variable": {watchVariable: "60", message: `AMI_WATCH_INTERVAL), "60" is not a duration`},
		"too short":           {watchVariable: "10ms", message: "use 1s or more"},
		"polling has no off":  {pollVariable: "0", message: `NODE_GROUP_POLL_INTERVAL), "0" is too short`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			t.Setenv("AMI_WATCH_INTERVAL", test.watchVariable)
			t.Setenv("NODE_GROUP_POLL_INTERVAL", test.pollVariable)
			parsed, flags := &options.Options{}, &coreoptions.FlagSet{FlagSet: flag.NewFlagSet("controller", flag.ContinueOnError)}
			parsed.AddFlags(flags)
			err := parsed.Parse(flags, test.args...)
			if test.message != "" {
				g.Expect(err).To(MatchError(ContainSubstring(test.message)))
				return
			}
			g.Expect(err).ToNot(HaveOccurred())
			got := options.FromContext(parsed.ToContext(t.Context()))
			g.Expect(got.AMIWatchInterval).To(Equal(test.watch))
			g.Expect(got.NodeGroupPollInterval).To(Equal(test.poll))
			g.Expect(got.DeregistrationDelay).To(Equal(time.Minute))
		})
	}
}
