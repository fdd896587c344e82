---
apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    labels:
      app: stock
    name: stock-0
    namespace: shop
    resourceVersion: '4006'
    uid: 5d1c0a52-0000-4000-8000-000000000006
  spec:
    containers:
    - image: example.com/shop/stock:1.9
      name: stock
      resources:
        limits:
          memory: 128Mi
    nodeName: worker-a
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T09:12:20Z'
      status: "True"
      type: Ready
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 137
          finishedAt: '2025-06-12T09:12:10Z'
          reason: OOMKilled
          startedAt: '2025-06-12T08:10:00Z'
      name: stock
      ready: true
      restartCount: 1
      state:
        running:
          startedAt: '2025-06-12T09:12:12Z'
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2025-06-12T08:00:00Z'
    labels:
      app: till
    name: till-7c9d8f6b5-q4x2n
    namespace: shop
    resourceVersion: '4005'
    uid: 5d1c0a52-0000-4000-8000-000000000005
  spec:
    containers:
    - image: example.com/shop/till:2.4
      name: till
      resources:
        limits:
          memory: 128Mi
    nodeName: worker-a
  status:
    conditions:
    - lastTransitionTime: '2025-06-12T09:27:41Z'
      reason: ContainersNotReady
      status: "False"
      type: Ready
    containerStatuses:
    - lastState:
        terminated:
          exitCode: 255
          finishedAt: '2025-06-12T09:27:41Z'
          reason: Error
          startedAt: '2025-06-12T09:27:30Z'
      name: till
      ready: false
      restartCount: 5
      state:
        waiting:
          message: back-off 2m40s restarting failed container=till
          reason: CrashLoopBackOff
    phase: Running
kind: PodList
metadata:
  resourceVersion: '9000'
