---
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    labels:
      topology.kubernetes.io/zone: east-1
    name: worker-a
    resourceVersion: '4003'
    uid: 5d1c0a52-0000-4000-8000-000000000003
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T08:01:00Z'
      status: "False"
      type: MemoryPressure
    - lastTransitionTime: '2025-06-12T08:02:00Z'
      reason: KubeletReady
      status: "True"
      type: Ready
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    labels:
      topology.kubernetes.io/zone: east-2
    name: worker-b
    resourceVersion: '4004'
    uid: 5d1c0a52-0000-4000-8000-000000000004
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T09:11:30Z'
      message: Kubelet stopped posting node status.
      reason: NodeStatusUnknown
      status: Unknown
      type: Ready
kind: NodeList
metadata:
  resourceVersion: '9000'
