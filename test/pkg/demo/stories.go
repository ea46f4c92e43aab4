package demo

// stories are told in this order.
var stories = []Story{
	driftStory,

	userDataStory,

	amiStory,

	nodeGroupStory,

	turndownStory,
}
