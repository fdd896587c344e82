---
apiVersion: v1
items:
- apiVersion: v1
  count: 1
  firstTimestamp: '2025-06-12T09:12:00Z'
  involvedObject:
    kind: Deployment
    name: dns-operator
    namespace: openshift-dns-operator
  kind: Event
  lastTimestamp: '2025-06-12T09:12:00Z'
  message: 'Status for clusteroperator/dns changed: Degraded changed from False to True ("1 of 2 DNS pods is not available")'
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: dns-operator.1
    namespace: openshift-dns-operator
    resourceVersion: '4010'
    uid: 5d1c0a52-0000-4000-8000-000000000010
  reason: OperatorStatusChanged
  type: Normal
kind: EventList
metadata:
  resourceVersion: '9000'
