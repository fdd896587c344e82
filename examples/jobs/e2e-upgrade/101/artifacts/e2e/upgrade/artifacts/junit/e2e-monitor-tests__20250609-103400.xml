<testsuite name="openshift-tests-upgrade" tests="1" skipped="0" failures="0">
  <testcase name="[bz-etcd] clusteroperator/etcd stays healthy" time="0"></testcase>
</testsuite>
