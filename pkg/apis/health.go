package apis

// IgnoreHealthAnnotationKey, set to "true" on a Pod or Namespace, keeps its pods out of the judgement of a revision.
// It works as a label too.
const IgnoreHealthAnnotationKey = Group + "/ignore-health"
