---
apiVersion: config.openshift.io/v1
items:
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: dns
    resourceVersion: '4001'
    uid: 5d1c0a52-0000-4000-8000-000000000001
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T08:05:00Z'
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: '2025-06-12T09:12:45Z'
      reason: AsExpected
      status: "False"
      type: Degraded
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: ingress
    resourceVersion: '4002'
    uid: 5d1c0a52-0000-4000-8000-000000000002
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T08:06:00Z'
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: '2025-06-12T09:14:00Z'
      message: 1 of 2 routers is not available
      reason: RouterMissing
      status: "True"
      type: Degraded
kind: ClusterOperatorList
metadata:
  resourceVersion: '9000'
