---
apiVersion: apps/v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: till
    namespace: shop
    resourceVersion: '4007'
    uid: 5d1c0a52-0000-4000-8000-000000000007
  spec:
    replicas: 1
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T09:27:41Z'
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    replicas: 1
    unavailableReplicas: 1
kind: DeploymentList
metadata:
  resourceVersion: '9000'
