---
apiVersion: v1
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
