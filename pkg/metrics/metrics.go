// Package metrics holds what our metrics share. Each metric is defined beside the code that sets it.
package metrics

// Namespace starts the name of every metric that we add to upstream's endpoint.
const Namespace = "karpenter_lifecycle"
