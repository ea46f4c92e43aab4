---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: nodeclassrevisions.lifecycle.karpenter.k8s.aws
spec:
  group: lifecycle.karpenter.k8s.aws
  names:
    categories:
    - karpenter
    kind: NodeClassRevision
    listKind: NodeClassRevisionList
    plural: nodeclassrevisions
    singular: nodeclassrevision
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeClass
      name: NodeClass
      type: string
    - jsonPath: .spec.release
      name: Release
      type: string
    - jsonPath: .spec.state
      name: State
      type: string
    - jsonPath: .spec.inUse
      name: In-Use
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.progress.rejection.message
      name: Rejected
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeClassRevision is something that an EC2NodeClass's nodes were launched from, and what became of it.
          The controller writes it. It has no status and no owner, so that it survives a prune and a restore.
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
            description: NodeClassRevisionSpec is a revision's content, and its history.
            properties:
              edits:
                description: Edits names the fields of the class that a staged edit
                  changed.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              images:
                description: 'Images are in order of preference: an instance type
                  gets the first that fits it.'
                items:
                  description: Image is one variant of a release.
                  properties:
                    created:
                      description: Created is when the image was built.
                      format: date-time
                      type: string
                    deprecated:
                      description: Deprecated says that the image's deprecation time
                        has passed.
                      type: boolean
                    id:
                      description: ID is the image's ID in EC2.
                      type: string
                    name:
                      description: Name is the image's name in EC2.
                      type: string
                    requirements:
                      description: Requirements is a label selector for the instance
                        types that the image is for.
                      type: string
                  required:
                  - id
                  - requirements
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              inUse:
                description: InUse says that some node runs it.
                type: boolean
              instanceProfile:
                description: InstanceProfile is what the class's role resolved to.
                type: string
              nodeClass:
                description: NodeClass is the name of the EC2NodeClass.
                type: string
              nodeClassSpec:
                description: NodeClassSpec is the class's spec at the time. A template
                  in it is not rendered.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              progress:
                description: Progress is what a policy that has lost its status resumes
                  from.
                properties:
                  carriedOver:
                    description: CarriedOver is as in a Release.
                    type: boolean
                  class:
                    description: Class is set on the revision that the class's nodes
                      run.
                    properties:
                      retried:
                        description: Retried is the policy's spec.retry as it was
                          last acted on.
                        items:
                          type: string
                        type: array
                      revisions:
                        description: Revisions names those that the rollout is made
                          of, so that a restore waits for them all.
                        items:
                          type: string
                        type: array
                      selection:
                        description: Selection is what the class selected.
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
                        description: SpecDigest identifies the class's spec as it
                          was last acted on.
                        type: string
                      uid:
                        description: UID tells the class from a later one of the same
                          name.
                        type: string
                    type: object
                  firstSeen:
                    description: FirstSeen is when a policy first saw the release.
                    format: date-time
                    type: string
                  policy:
                    description: Policy is the AMIPolicy that governs the class. It
                      is empty once the class has been handed back to Karpenter.
                    type: string
                  position:
                    description: Position orders the revisions that are Waiting, or
                      Previous.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  proven:
                    description: Proven is as in a Release.
                    type: boolean
                  rejection:
                    description: Rejection says why it was taken out of service.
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
                        description: FirstSeen is kept so that a release that returns
                          does not wait out the minimum age twice.
                        format: date-time
                        type: string
                      imageIDs:
                        description: ImageIDs are its images, except those of the
                          release that took its place.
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
                        description: Nodes is the number of nodes still on the release.
                        format: int32
                        type: integer
                      reason:
                        description: Reason says what took it out.
                        type: string
                      revision:
                        description: Revision names its NodeClassRevision.
                        type: string
                      selection:
                        description: Selection is what the class selected at the time.
                          The release can return only while it selects the same.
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
                  stage:
                    description: Stage is set for a candidate.
                    properties:
                      approved:
                        type: boolean
                      name:
                        type: string
                      nodePools:
                        items:
                          type: string
                        type: array
                      passed:
                        items:
                          type: string
                        type: array
                      soakedSeconds:
                        format: int64
                        type: integer
                      soakingSince:
                        format: date-time
                        type: string
                    type: object
                  trial:
                    description: Trial is set for a candidate, and on probation.
                    properties:
                      failures:
                        description: Failures has an entry for each node that failed
                          on the release.
                        items:
                          description: NodeFailure is one node that failed on a release.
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
                                failed in the same way at the same time, so this one
                                does not count.
                              type: boolean
                          required:
                          - imageID
                          - nodeClaim
                          - reason
                          type: object
                        type: array
                    type: object
                type: object
              release:
                description: Release is the version in the name of the newest image,
                  or else that name.
                type: string
              specDigest:
                description: SpecDigest identifies that spec, apart from its amiSelectorTerms.
                type: string
              state:
                description: State says where the revision is.
                type: string
              timeline:
                description: Timeline is what has happened to the revision, oldest
                  first. It keeps the first entry and the last 99.
                items:
                  description: RevisionEvent is one entry of a timeline.
                  properties:
                    message:
                      description: Message says the same in full, with any evidence.
                      type: string
                    reason:
                      description: Reason is one word. Most are those of the policy's
                        events.
                      type: string
                    time:
                      description: Time is when it happened.
                      format: date-time
                      type: string
                  required:
                  - reason
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            required:
            - nodeClass
            - release
            - state
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
