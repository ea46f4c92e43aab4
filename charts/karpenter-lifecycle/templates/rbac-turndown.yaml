{{ include "karpenter-lifecycle.kindRole" (dict "root" $ "resource" "turndownschedules" "finalizers" true) }}
