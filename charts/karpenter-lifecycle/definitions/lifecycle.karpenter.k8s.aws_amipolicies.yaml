---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: amipolicies.lifecycle.karpenter.k8s.aws
spec:
  group: lifecycle.karpenter.k8s.aws
  names:
    categories:
    - karpenter
    kind: AMIPolicy
    listKind: AMIPolicyList
    plural: amipolicies
    singular: amipolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: State
      type: string
    - description: The first selected class; kubectl karpenter ami list shows all
      jsonPath: .status.nodeClasses[0].name
      name: NodeClass
      type: string
    - jsonPath: .status.nodeClasses[0].stable.name
      name: Stable
      type: string
    - jsonPath: .status.nodeClasses[0].candidate.name
      name: Candidate
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Progressing")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AMIPolicy decides when a new AMI release reaches the nodes of
          the EC2NodeClasses it selects, and rolls back one that fails.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: AMIPolicySpec is the path that a release takes. With only
              a selector, each release is adopted as soon as it is seen.
            properties:
              approval:
                default: Automatic
                description: Approval is Manual to hold each release in the last stage
                  until it is listed in approved.
                enum:
                - Automatic
                - Manual
                type: string
              approved:
                description: Approved releases pass the Manual gate, and nothing else.
                items:
                  description: ImagePattern is an image ID, an image name in which
                    * and ? are wildcards, or a version such as v20261201.
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              blocked:
                description: Blocked releases are never launched. Blocking the stable
                  release rolls it back.
                items:
                  description: ImagePattern is an image ID, an image name in which
                    * and ? are wildcards, or a version such as v20261201.
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              expedited:
                description: Expedited releases skip the minimum age and the soaks.
                items:
                  description: ImagePattern is an image ID, an image name in which
                    * and ? are wildcards, or a version such as v20261201.
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              health:
                default: {}
                description: Health says when a release has failed.
                properties:
                  checks:
                    description: Checks are measured while a stage soaks, and on probation.
                    items:
                      description: HealthCheck is a measurement that must pass before
                        a stage does.
                      properties:
                        cloudWatch:
                          description: CloudWatch passes while every alarm is OK.
                          properties:
                            alarmNames:
                              description: AlarmNames are the names of metric or composite
                                alarms.
                              items:
                                maxLength: 255
                                minLength: 1
                                type: string
                              maxItems: 100
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - alarmNames
                          type: object
                        http:
                          description: HTTP passes while a URL answers 2xx.
                          properties:
                            secretRef:
                              description: |-
                                SecretRef names a Secret with a bearer token in the key token, or a CA in ca.crt, or both. It must be in the
                                controller's namespace, with the label lifecycle.karpenter.k8s.aws/userdata=true.
                              properties:
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            url:
                              description: URL starts with http:// or https://. Link-local
                                addresses are refused, and redirects are not followed.
                              maxLength: 2048
                              pattern: ^https?://[^/@\s]+(/\S*)?$
                              type: string
                          required:
                          - url
                          type: object
                        interval:
                          default: 1m
                          description: Interval is the time between measurements,
                            from 1s to 1h.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                            rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                              *)+) *$')
                        maxFailures:
                          default: 3
                          description: MaxFailures is how many failures in a row reject
                            the revision.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                        name:
                          description: Name identifies the check in the status and
                            in messages.
                          maxLength: 63
                          pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        prometheus:
                          description: Prometheus passes while every series of a query
                            is within bounds.
                          properties:
                            max:
                              description: Max is the highest value that passes.
                              x-kubernetes-preserve-unknown-fields: true
                            min:
                              description: Min is the lowest value that passes.
                              x-kubernetes-preserve-unknown-fields: true
                            query:
                              description: |-
                                Query is PromQL. $nodes and $stableNodes become regular expressions for the names of the nodes on the candidate
                                and on the stable revision, as in up{node=~"$nodes"}.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            secretRef:
                              description: |-
                                SecretRef names a Secret with a bearer token in the key token, or a CA in ca.crt, or both. It must be in the
                                controller's namespace, with the label lifecycle.karpenter.k8s.aws/userdata=true.
                              properties:
                                name:
                                  description: Name is the Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            sigv4:
                              description: SigV4 signs requests with the controller's
                                AWS credentials, for Amazon Managed Service for Prometheus.
                              properties:
                                region:
                                  description: Region is that of the workspace.
                                  maxLength: 32
                                  pattern: ^[a-z]+(-[a-z0-9]+)+$
                                  type: string
                              required:
                              - region
                              type: object
                            url:
                              description: URL starts with http:// or https://. Link-local
                                addresses are refused, and redirects are not followed.
                              maxLength: 2048
                              pattern: ^https?://[^/@\s]+(/\S*)?$
                              type: string
                          required:
                          - query
                          - url
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of prometheus, http and cloudWatch
                        rule: '[has(self.prometheus), has(self.http), has(self.cloudWatch)].exists_one(given,
                          given)'
                      - message: write an interval from 1s to 1h, like 30s, 1m or
                          1m30s
                        rule: '!has(self.interval) || (self.interval.matches(''^([0-9]{1,4}[smh]){1,3}$'')
                          && duration(self.interval) >= duration(''1s'') && duration(self.interval)
                          <= duration(''1h''))'
                    maxItems: 20
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  joinTimeout:
                    default: 10m
                    description: JoinTimeout is how long a new node has to become
                      Ready and initialized.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                      rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                        *)+) *$')
                  maxFailedNodes:
                    default: 2
                    description: MaxFailedNodes is the number of failed nodes at which
                      the release is rejected and rolled back.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  nodeConditions:
                    description: NodeConditions mean that a node has failed, besides
                      the built-in ones.
                    items:
                      description: NodeConditionRule names a condition that means
                        a node has failed.
                      properties:
                        status:
                          description: Status is the status that is bad. Quote it
                            in YAML.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: Type is the type of the Node's condition.
                          maxLength: 316
                          minLength: 1
                          type: string
                      required:
                      - status
                      - type
                      type: object
                    maxItems: 50
                    type: array
                  workloads:
                    description: Workloads says how the pods on a new node are judged.
                      By default, a revision on which they fail is rejected.
                    properties:
                      ignoreNamespaces:
                        description: IgnoreNamespaces names namespaces whose pods
                          are not judged.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: set
                      mode:
                        default: Enforce
                        description: Mode is Enforce to reject a revision on which
                          workloads fail, Observe to only report them, or Disabled.
                        enum:
                        - Enforce
                        - Observe
                        - Disabled
                        type: string
                      unreadyFor:
                        default: 5m
                        description: UnreadyFor is how long a pod may fail before
                          it counts, from 1s to 24h.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                          rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                            *)+) *$')
                    type: object
                type: object
              maintenance:
                description: Maintenance says when a release may advance. It does
                  not hold a rollback.
                properties:
                  freezes:
                    description: Freezes are periods in which no work starts. They
                      win over windows.
                    items:
                      description: Freeze is a single period that forbids work.
                      properties:
                        end:
                          description: End is the first instant after the freeze.
                          maxLength: 48
                          type: string
                          x-kubernetes-validations:
                          - message: write a time with a zone, like 2026-12-31T02:00:00Z
                              or 2026-12-31T02:00:00+01:00
                            rule: self.matches('^(?i) *([0-9]{10}|[0-9]{4}-[0-9]{2}-[0-9]{2}(T|
                              +)[0-9:.,]+ *(Z|UTC|[+-][0-9:]+)) *$')
                        start:
                          description: Start is the first instant of the freeze.
                          maxLength: 48
                          type: string
                          x-kubernetes-validations:
                          - message: write a time with a zone, like 2026-12-31T02:00:00Z
                              or 2026-12-31T02:00:00+01:00
                            rule: self.matches('^(?i) *([0-9]{10}|[0-9]{4}-[0-9]{2}-[0-9]{2}(T|
                              +)[0-9:.,]+ *(Z|UTC|[+-][0-9:]+)) *$')
                      required:
                      - end
                      - start
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: atomic
                  windows:
                    description: Windows are the times at which work may start. With
                      none, it may start at any time.
                    items:
                      description: Window is a recurring period that allows work.
                      properties:
                        duration:
                          description: Duration is how long the window stays open,
                            in elapsed time.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                            rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                              *)+) *$')
                        schedule:
                          description: 'Schedule is when the window opens: five cron
                            fields such as "0 2 * * SAT", or @daily and its kin.'
                          maxLength: 256
                          minLength: 1
                          type: string
                        timeZone:
                          description: TimeZone is the IANA zone of the schedule,
                            such as Europe/Berlin. It is UTC if omitted.
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              minimumAge:
                description: MinimumAge is how long a release waits after it is first
                  seen in this cluster.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                  rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                    *)+) *$')
              nodeClassSelector:
                description: NodeClassSelector selects EC2NodeClasses by label. An
                  empty selector selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              paused:
                description: Paused stops releases advancing. It does not hold a rollback.
                type: boolean
              retry:
                description: Retry lifts the rejection of the release that has this
                  image, once each time the ID is added.
                items:
                  maxLength: 64
                  type: string
                  x-kubernetes-validations:
                  - message: retry takes exact image IDs, like ami-0123456789abcdef0
                    rule: self.matches('^ *ami-[0-9a-z]+ *$')
                maxItems: 200
                type: array
                x-kubernetes-list-type: atomic
              stages:
                description: Stages get a release first, in order. The rest of the
                  class follows, and then its node groups.
                items:
                  description: Stage is a set of NodePools that tries a release before
                    the others.
                  properties:
                    minNodes:
                      default: 1
                      description: MinNodes is how many nodes must be healthy on the
                        release for the soak to count.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      description: Name identifies the stage in status and events.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodePoolSelector:
                      description: |-
                        NodePoolSelector selects, by their own labels, among the NodePools that use the class.
                        A pool belongs to the first stage that selects it.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    soak:
                      description: Soak is how long the stage must be healthy on the
                        release, in total.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: write a duration like 90s, 15m, 4h, 3d or 1d12h
                        rule: self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD])
                          *)+) *$')
                  required:
                  - name
                  - nodePoolSelector
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: give each stage a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
            required:
            - nodeClassSelector
            type: object
          status:
            description: AMIPolicyStatus says where each rollout is. Launches and
              drift follow it, and NodeClassRevisions keep a copy.
            properties:
              conditions:
                description: Conditions are Ready, Progressing and HistoryRecorded.
                items:
                  description: Condition aliases the upstream type and adds additional
                    helper methods
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodeClasses:
                description: NodeClasses has an entry for each EC2NodeClass that the
                  policy governs, by name.
                items:
                  description: Rollout says where each release of one EC2NodeClass
                    is.
                  properties:
                    candidate:
                      description: Candidate is the release that is passing through
                        the stages.
                      properties:
                        approved:
                          description: Approved says that spec.approved lists it.
                          type: boolean
                        carriedOver:
                          description: CarriedOver says that an earlier selector found
                            the release, and the present one has found nothing usable
                            yet.
                          type: boolean
                        edits:
                          description: Edits names the fields of the class that a
                            staged edit changed.
                          items:
                            type: string
                          type: array
                        failures:
                          description: Failures has an entry for each node that failed
                            on the release.
                          items:
                            description: NodeFailure is one node that failed on a
                              release.
                            properties:
                              imageID:
                                description: ImageID is the image that it ran.
                                type: string
                              nodeClaim:
                                description: NodeClaim is the name of the node's NodeClaim.
                                type: string
                              reason:
                                description: Reason is NeverJoined or NotReady.
                                type: string
                              shared:
                                description: Shared says that a node on an older release
                                  failed in the same way at the same time, so this
                                  one does not count.
                                type: boolean
                            required:
                            - imageID
                            - nodeClaim
                            - reason
                            type: object
                          type: array
                        firstSeen:
                          description: FirstSeen is when the policy first saw the
                            release.
                          format: date-time
                          type: string
                        healthyNodes:
                          description: HealthyNodes is the number of nodes of this
                            stage that are healthy on it.
                          format: int32
                          type: integer
                        images:
                          description: 'Images are in order of preference: an instance
                            type gets the first that fits it.'
                          items:
                            description: Image is one variant of a release.
                            properties:
                              created:
                                description: Created is when the image was built.
                                format: date-time
                                type: string
                              deprecated:
                                description: Deprecated says that the image's deprecation
                                  time has passed.
                                type: boolean
                              id:
                                description: ID is the image's ID in EC2.
                                type: string
                              name:
                                description: Name is the image's name in EC2.
                                type: string
                              requirements:
                                description: Requirements is a label selector for
                                  the instance types that the image is for.
                                type: string
                            required:
                            - id
                            - requirements
                            type: object
                          type: array
                        name:
                          description: Name is the version in the name of the newest
                            image, or else that name.
                          type: string
                        nodePools:
                          description: NodePools launch the candidate in place of
                            the stable release.
                          items:
                            type: string
                          type: array
                        nodes:
                          description: Nodes is the number of nodes on the release.
                          format: int32
                          type: integer
                        passed:
                          description: Passed are the stages whose soak is complete.
                          items:
                            type: string
                          type: array
                        proven:
                          description: Proven says that a node stayed healthy on the
                            release for joinTimeout, or that a rollback returned to
                            it.
                          type: boolean
                        revision:
                          description: Revision names the NodeClassRevision that holds
                            these images and the class's spec.
                          type: string
                        soakedSeconds:
                          description: SoakedSeconds is what this stage's soak had
                            counted before that.
                          format: int64
                          type: integer
                        soakingSince:
                          description: SoakingSince is when the soak last began to
                            count. It is unset while the soak does not count.
                          format: date-time
                          type: string
                        specDigest:
                          description: SpecDigest identifies that spec.
                          type: string
                        stage:
                          description: Stage is the stage that it entered last.
                          type: string
                      required:
                      - firstSeen
                      - healthyNodes
                      - images
                      - name
                      - nodes
                      type: object
                    message:
                      description: Message says the same in full.
                      type: string
                    name:
                      description: Name is the name of the EC2NodeClass.
                      type: string
                    nodes:
                      description: Nodes is the number of nodes that the class has,
                        on any image.
                      format: int32
                      type: integer
                    policyUID:
                      description: PolicyUID tells this policy's own status from one
                        that a restore has copied into it.
                      type: string
                    previous:
                      description: Previous releases are what a rollback returns to.
                        The newest is first.
                      items:
                        description: Release is the set of images, one for each variant,
                          that a selector resolved to at one time.
                        properties:
                          carriedOver:
                            description: CarriedOver says that an earlier selector
                              found the release, and the present one has found nothing
                              usable yet.
                            type: boolean
                          edits:
                            description: Edits names the fields of the class that
                              a staged edit changed.
                            items:
                              type: string
                            type: array
                          firstSeen:
                            description: FirstSeen is when the policy first saw the
                              release.
                            format: date-time
                            type: string
                          images:
                            description: 'Images are in order of preference: an instance
                              type gets the first that fits it.'
                            items:
                              description: Image is one variant of a release.
                              properties:
                                created:
                                  description: Created is when the image was built.
                                  format: date-time
                                  type: string
                                deprecated:
                                  description: Deprecated says that the image's deprecation
                                    time has passed.
                                  type: boolean
                                id:
                                  description: ID is the image's ID in EC2.
                                  type: string
                                name:
                                  description: Name is the image's name in EC2.
                                  type: string
                                requirements:
                                  description: Requirements is a label selector for
                                    the instance types that the image is for.
                                  type: string
                              required:
                              - id
                              - requirements
                              type: object
                            type: array
                          name:
                            description: Name is the version in the name of the newest
                              image, or else that name.
                            type: string
                          nodes:
                            description: Nodes is the number of nodes on the release.
                            format: int32
                            type: integer
                          proven:
                            description: Proven says that a node stayed healthy on
                              the release for joinTimeout, or that a rollback returned
                              to it.
                            type: boolean
                          revision:
                            description: Revision names the NodeClassRevision that
                              holds these images and the class's spec.
                            type: string
                          specDigest:
                            description: SpecDigest identifies that spec.
                            type: string
                        required:
                        - firstSeen
                        - images
                        - name
                        - nodes
                        type: object
                      type: array
                    probation:
                      description: Probation is set while a newly stable release can
                        still be rejected.
                      properties:
                        failures:
                          description: Failures has an entry for each node that failed
                            on the release.
                          items:
                            description: NodeFailure is one node that failed on a
                              release.
                            properties:
                              imageID:
                                description: ImageID is the image that it ran.
                                type: string
                              nodeClaim:
                                description: NodeClaim is the name of the node's NodeClaim.
                                type: string
                              reason:
                                description: Reason is NeverJoined or NotReady.
                                type: string
                              shared:
                                description: Shared says that a node on an older release
                                  failed in the same way at the same time, so this
                                  one does not count.
                                type: boolean
                            required:
                            - imageID
                            - nodeClaim
                            - reason
                            type: object
                          type: array
                      type: object
                    reason:
                      description: Reason says in one word what the rollout is doing
                        or waiting for.
                      type: string
                    rejected:
                      description: Rejected releases were taken out of service. The
                        oldest is first.
                      items:
                        description: Rejection records a release that was taken out
                          of service.
                        properties:
                          comment:
                            description: Comment is the text of the rejected annotation.
                            type: string
                          edits:
                            description: Edits is set for a staged edit.
                            items:
                              type: string
                            type: array
                          failedImageIDs:
                            description: FailedImageIDs are those on which nodes failed.
                              No release that has one of them is launched.
                            items:
                              type: string
                            type: array
                          firstSeen:
                            description: FirstSeen is kept so that a release that
                              returns does not wait out the minimum age twice.
                            format: date-time
                            type: string
                          imageIDs:
                            description: ImageIDs are its images, except those of
                              the release that took its place.
                            items:
                              type: string
                            type: array
                          message:
                            description: Message gives the evidence.
                            type: string
                          name:
                            description: Name is the name of the release.
                            type: string
                          nodes:
                            description: Nodes is the number of nodes still on the
                              release.
                            format: int32
                            type: integer
                          reason:
                            description: Reason says what took it out.
                            type: string
                          revision:
                            description: Revision names its NodeClassRevision.
                            type: string
                          selection:
                            description: Selection is what the class selected at the
                              time. The release can return only while it selects the
                              same.
                            properties:
                              family:
                                description: Family is the family of the alias, or
                                  else the class's amiFamily.
                                type: string
                              kubernetesVersion:
                                description: KubernetesVersion is set for an alias,
                                  whose images depend on it.
                                type: string
                              terms:
                                description: Terms is a digest of amiSelectorTerms.
                                type: string
                            required:
                            - family
                            - terms
                            type: object
                          specDigest:
                            description: SpecDigest is set if the class's spec differed
                              from that of the revision that took its place.
                            type: string
                          time:
                            description: Time is when it was taken out.
                            format: date-time
                            type: string
                        required:
                        - firstSeen
                        - imageIDs
                        - message
                        - name
                        - nodes
                        - reason
                        - time
                        type: object
                      type: array
                    retried:
                      description: Retried is spec.retry as it was last acted on.
                      items:
                        type: string
                      type: array
                    selection:
                      description: Selection is what the class selected when these
                        releases were found.
                      properties:
                        family:
                          description: Family is the family of the alias, or else
                            the class's amiFamily.
                          type: string
                        kubernetesVersion:
                          description: KubernetesVersion is set for an alias, whose
                            images depend on it.
                          type: string
                        terms:
                          description: Terms is a digest of amiSelectorTerms.
                          type: string
                      required:
                      - family
                      - terms
                      type: object
                    specDigest:
                      description: SpecDigest identifies the class's spec as it was
                        last acted on.
                      type: string
                    stable:
                      description: Stable is the release in the class's status.amis.
                        Without one, nothing launches.
                      properties:
                        carriedOver:
                          description: CarriedOver says that an earlier selector found
                            the release, and the present one has found nothing usable
                            yet.
                          type: boolean
                        edits:
                          description: Edits names the fields of the class that a
                            staged edit changed.
                          items:
                            type: string
                          type: array
                        firstSeen:
                          description: FirstSeen is when the policy first saw the
                            release.
                          format: date-time
                          type: string
                        images:
                          description: 'Images are in order of preference: an instance
                            type gets the first that fits it.'
                          items:
                            description: Image is one variant of a release.
                            properties:
                              created:
                                description: Created is when the image was built.
                                format: date-time
                                type: string
                              deprecated:
                                description: Deprecated says that the image's deprecation
                                  time has passed.
                                type: boolean
                              id:
                                description: ID is the image's ID in EC2.
                                type: string
                              name:
                                description: Name is the image's name in EC2.
                                type: string
                              requirements:
                                description: Requirements is a label selector for
                                  the instance types that the image is for.
                                type: string
                            required:
                            - id
                            - requirements
                            type: object
                          type: array
                        name:
                          description: Name is the version in the name of the newest
                            image, or else that name.
                          type: string
                        nodes:
                          description: Nodes is the number of nodes on the release.
                          format: int32
                          type: integer
                        proven:
                          description: Proven says that a node stayed healthy on the
                            release for joinTimeout, or that a rollback returned to
                            it.
                          type: boolean
                        revision:
                          description: Revision names the NodeClassRevision that holds
                            these images and the class's spec.
                          type: string
                        specDigest:
                          description: SpecDigest identifies that spec.
                          type: string
                      required:
                      - firstSeen
                      - images
                      - name
                      - nodes
                      type: object
                    uid:
                      description: UID tells the class from an earlier one of the
                        same name.
                      type: string
                    until:
                      description: Until is when the wait ends, if that is known.
                      format: date-time
                      type: string
                    waiting:
                      description: Waiting releases have not entered a stage yet.
                        The oldest is first.
                      items:
                        description: Release is the set of images, one for each variant,
                          that a selector resolved to at one time.
                        properties:
                          carriedOver:
                            description: CarriedOver says that an earlier selector
                              found the release, and the present one has found nothing
                              usable yet.
                            type: boolean
                          edits:
                            description: Edits names the fields of the class that
                              a staged edit changed.
                            items:
                              type: string
                            type: array
                          firstSeen:
                            description: FirstSeen is when the policy first saw the
                              release.
                            format: date-time
                            type: string
                          images:
                            description: 'Images are in order of preference: an instance
                              type gets the first that fits it.'
                            items:
                              description: Image is one variant of a release.
                              properties:
                                created:
                                  description: Created is when the image was built.
                                  format: date-time
                                  type: string
                                deprecated:
                                  description: Deprecated says that the image's deprecation
                                    time has passed.
                                  type: boolean
                                id:
                                  description: ID is the image's ID in EC2.
                                  type: string
                                name:
                                  description: Name is the image's name in EC2.
                                  type: string
                                requirements:
                                  description: Requirements is a label selector for
                                    the instance types that the image is for.
                                  type: string
                              required:
                              - id
                              - requirements
                              type: object
                            type: array
                          name:
                            description: Name is the version in the name of the newest
                              image, or else that name.
                            type: string
                          nodes:
                            description: Nodes is the number of nodes on the release.
                            format: int32
                            type: integer
                          proven:
                            description: Proven says that a node stayed healthy on
                              the release for joinTimeout, or that a rollback returned
                              to it.
                            type: boolean
                          revision:
                            description: Revision names the NodeClassRevision that
                              holds these images and the class's spec.
                            type: string
                          specDigest:
                            description: SpecDigest identifies that spec.
                            type: string
                        required:
                        - firstSeen
                        - images
                        - name
                        - nodes
                        type: object
                      type: array
                  required:
                  - name
                  - nodes
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  answers.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
