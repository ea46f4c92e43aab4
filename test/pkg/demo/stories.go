package demo

// stories are told in this order.
var stories = []Story{
	// drift

	// userdata

	// ami

	// nodegroup

	// turndown
}
