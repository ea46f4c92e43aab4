package invariant

import "github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"

func checkProcess(h *history.History, f *findings) {
	for _, crash := range h.Crashes {
		f.addAt(crash.At, "%s", crash.Text)
	}
	for _, write := range h.Writes {
		if write.Denied {
			f.addAt(write.At, "%s is outside the documented IAM policies: %s", write.Call, write.Input)
		}
	}
}
