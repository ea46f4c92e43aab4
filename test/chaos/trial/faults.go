package trial

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

const (
	callLag = 1500 * time.Millisecond
	readLag = 2 * time.Second
	// longestOutage is well short of the time in which Kubernetes gives up on nodes, and marks their pods not Ready.
	longestOutage = 2 * time.Minute
)

// supervise starts the controller if it should be running and is not.
func (t *trial) supervise(ctx context.Context) error {
	if t.keptDown || t.Controller.Running() {
		return nil
	}
	if crash := t.Controller.Crash(); crash != nil && !t.Controller.LostLease() {
		t.crashed(crash.Error())
	}
	standby := t.Controller.HasStandby()
	if !standby {
		t.update(func(h *history.History) { h.Restarts = append(h.Restarts, time.Now()) })
	}
	switch err := t.Controller.Start(ctx); {
	case err == nil && standby:
		t.struck("takeovers")
	case err != nil && t.awsFaults == 0 && strings.Contains(err.Error(), "exited by itself"):
		t.crashed(err.Error())
	}
	return context.Cause(ctx)
}

func (t *trial) crashed(text string) {
	t.update(func(h *history.History) { h.Crashes = append(h.Crashes, history.Note{At: time.Now(), Text: text}) })
}

func (t *trial) struck(fault string) {
	t.update(func(h *history.History) { h.Strikes = append(h.Strikes, fault) })
}

func (t *trial) kill() (undo func() error) {
	t.Controller.Kill()
	t.keptDown = true
	return always(func() { t.keptDown = false })
}

func (t *trial) killAtWrite(step script.Step) (undo func() error) {
	var spent atomic.Bool
	return always(t.AWS.Inject(simaws.Fault{
		Service: step.Target, Operation: step.Operation, Match: func(call simaws.Call) bool { return call.Write }, Every: step.Every,
		After: func(call simaws.Call) {
			if call.Error == "" && !spent.Swap(true) {
				t.note("killed at " + call.String())
				t.struck("killed-at-" + call.Operation)
				t.Controller.Kill()
			}
		},
	}))
}

func (t *trial) changeLeader(step script.Step) (undo func() error, err error) {
	return always(lo.Ternary(step.Target == script.Crash, t.Controller.Kill, t.Controller.Stop)), t.Controller.StartStandby()
}

// restartAPIServer counts the outage until the controller leads again.
func (t *trial) restartAPIServer(ctx context.Context) error {
	defer t.begin(&t.history.Outages)()
	began := time.Now()
	// Another fault may have ended the controller meanwhile, which is for supervise to judge.
	if err := t.RestartAPIServer(ctx); err != nil && !strings.Contains(err.Error(), filepath.Base(t.Controller.Binary())+" ended") {
		return err
	}
	if took := time.Since(began); took > longestOutage {
		return fmt.Errorf("the restart took %s, in which nodes miss their heartbeats; use a quieter machine or a lower -parallel", took.Round(time.Second))
	}
	return nil
}

func (t *trial) disturbAWS(step script.Step) (undo func() error) {
	fault := simaws.Fault{Service: step.Target, Every: step.Every}
	var end func()
	switch step.Action {
	case script.Throttle:
		fault.Throttle = true
	case script.FailCalls:
		fault.Code = "ServiceUnavailable"
	case script.SlowCalls:
		fault.Lag = callLag
	case script.LoseReplies:
		// Writes are a small share of the calls, and the only ones whose loss leaves a doubt.
		fault.LoseReply, fault.Match = true, func(call simaws.Call) bool { return call.Write || call.Service == "ssm" }
		fault.After = func(simaws.Call) { t.struck("lost-replies") }
	default:
		fault.Stale = true
		t.AWS.EC2.SetReadLag(readLag)
		end = func() { t.AWS.EC2.SetReadLag(0) }
	}
	if end == nil {
		end = t.begin(&t.history.Delays)
	}
	t.awsFaults++
	remove := t.AWS.Inject(fault)
	return always(func() {
		remove()
		end()
		t.awsFaults--
	})
}

func always(do func()) func() error {
	return func() error {
		do()
		return nil
	}
}
