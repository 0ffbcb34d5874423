# The kind that writes in the background. It is namespaced, so it has no `deletionPolicy`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.container.gcp.background.example.org
spec:
  group: container.gcp.background.example.org
  scope: Namespaced
  names:
    kind: NodePool
    listKind: NodePoolList
    singular: nodepool
    plural: nodepools
    categories: [crossplane, managed, gcp]
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              required: [forProvider]
              properties:
                managementPolicies:
                  type: array
                  default: ["*"]
                  items:
                    type: string
                    enum: [Observe, Create, Update, Delete, LateInitialize, "*"]
                forProvider:
                  type: object
                  required: [project, location, cluster]
                  properties:
                    project: { type: string }
                    location: { type: string }
                    cluster: { type: string }
                    initialNodeCount: { type: integer }
                    nodeLocations: { type: array, items: { type: string } }
                    version: { type: string }
                    nodeConfig:
                      type: object
                      properties:
                        machineType: { type: string }
                        imageType: { type: string }
                        diskType: { type: string }
                        diskSizeGb: { type: integer }
                        oauthScopes: { type: array, items: { type: string } }
                        labels: { type: object, additionalProperties: { type: string } }
                        tags: { type: array, items: { type: string } }
            status:
              type: object
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer, format: int64 }
                atProvider:
                  type: object
                  properties:
                    id: { type: string }
                    instanceGroupUrls: { type: array, items: { type: string } }
                    project: { type: string }
                    location: { type: string }
                    cluster: { type: string }
                    initialNodeCount: { type: integer }
                    nodeLocations: { type: array, items: { type: string } }
                    version: { type: string }
                    nodeConfig:
                      type: object
                      properties:
                        machineType: { type: string }
                        imageType: { type: string }
                        diskType: { type: string }
                        diskSizeGb: { type: integer }
                        oauthScopes: { type: array, items: { type: string } }
                        labels: { type: object, additionalProperties: { type: string } }
                        tags: { type: array, items: { type: string } }
