{{ include "karpenter-lifecycle.kindRole" (dict "root" $ "resource" "nodegroupbindings" "finalizers" true) }}
