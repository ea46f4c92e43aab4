package apis

const (
	// TurndownFinalizer keeps a TurndownSchedule until everything that it put to sleep is awake.
	TurndownFinalizer = Group + "/turndown"
	// WakeActionName is the scheduled action that wakes an Auto Scaling group while the controller is not running.
	WakeActionName = "karpenter-lifecycle-wake"
)
