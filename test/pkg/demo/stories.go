package demo

// stories are told in this order.
var stories = []Story{
	driftStory,

	// userdata

	// ami

	// nodegroup

	// turndown
}
