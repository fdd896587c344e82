<testsuite name="openshift-tests-upgrade" tests="11" skipped="1" failures="1" time="3385">
  <testcase name="[sig-arch] the cluster is healthy before the upgrade" time="41.5"></testcase>
  <testcase name="[sig-node] a GPU is shared between pods" time="0.4"><skipped message="skip [example.test/e2e/node/gpu.go:17]: no GPU nodes"></skipped></testcase>
  <testcase name="[sig-auth] a token outlives an API server rollout" time="524"></testcase>
  <testcase name="[sig-network] a route answers while routers roll" time="217"></testcase>
  <testcase name="[sig-network] names resolve while DNS rolls" time="170"></testcase>
  <testcase name="[sig-storage] a volume detaches from a drained node" time="90"><failure message="">fail [example.test/e2e/storage/detach.go:41]: volume data-0 still attached to worker-a after 1m30s</failure></testcase>
  <testcase name="[sig-api-machinery] the API stays reachable while masters reboot" time="411"></testcase>
  <testcase name="[sig-apps] a stateful set keeps its data through a drain" time="71"></testcase>
  <testcase name="[sig-storage] a volume detaches from a drained node" time="22.5"></testcase>
  <testcase name="[sig-node] every node runs the new kubelet" time="12.8"></testcase>
  <testcase name="[sig-arch] the cluster is healthy after the upgrade" time="48.1"></testcase>
</testsuite>
