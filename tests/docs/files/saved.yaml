apiVersion: v1
kind: List
items:
  - apiVersion: sqs.aws.upbound.io/v1beta1
    kind: Queue
    metadata: { name: orders, uid: "1", generation: 1 }
    spec: { forProvider: { delaySeconds: 5 } }
    status: { atProvider: { delaySeconds: 0 } }
  - apiVersion: v1
    kind: Event
    metadata: { name: orders.1 }
    involvedObject: { apiVersion: sqs.aws.upbound.io/v1beta1, kind: Queue, name: orders, uid: "1" }
    reason: UpdatedExternalResource
    count: 60
    firstTimestamp: "2027-01-01T00:00:00Z"
    lastTimestamp: "2027-01-01T01:00:00Z"
