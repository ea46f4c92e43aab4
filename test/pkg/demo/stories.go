package demo

// stories are told in this order.
var stories = []Story{
	driftStory,

	editStory,

	userDataStory,

	amiStory,

	nodeGroupStory,

	turndownStory,
}
