package apis

const (
	// TurndownFinalizer keeps a TurndownSchedule until everything that it put to sleep is awake.
	TurndownFinalizer = Group + "/turndown"
	// AwakeUntilAnnotationKey, on a Namespace or a Deployment, keeps awake the schedules whose keepAwake selects the
	// namespace. It is the user's.
	AwakeUntilAnnotationKey = Group + "/awake-until"
	// WakeActionName is the scheduled action that wakes an Auto Scaling group while the controller is not running.
	WakeActionName = "karpenter-lifecycle-wake"
)
