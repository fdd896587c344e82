---
apiVersion: v1
items:
- apiVersion: v1
  count: 31
  firstTimestamp: '2025-06-12T09:22:10Z'
  involvedObject:
    fieldPath: spec.containers{till}
    kind: Pod
    name: till-7c9d8f6b5-q4x2n
    namespace: shop
  kind: Event
  lastTimestamp: '2025-06-12T09:29:50Z'
  message: Back-off restarting failed container till
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    name: till.1
    namespace: shop
    resourceVersion: '4009'
    uid: 5d1c0a52-0000-4000-8000-000000000009
  reason: BackOff
  type: Warning
kind: EventList
metadata:
  resourceVersion: '9000'
