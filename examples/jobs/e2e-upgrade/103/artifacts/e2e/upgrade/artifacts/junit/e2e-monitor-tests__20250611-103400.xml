<testsuite name="openshift-tests-upgrade" tests="2" skipped="0" failures="1">
  <testcase name="[bz-etcd] clusteroperator/etcd stays healthy" time="0"><failure message="">etcd was degraded once during the upgrade

Jun 11 11:08:35.412 - 390s  E clusteroperator/etcd condition/Degraded reason/UnhealthyMembers status/True 1 of 3 members is healthy: master-1 is down and master-2 is slow</failure></testcase>
  <testcase name="[bz-etcd] clusteroperator/etcd stays healthy" time="0"></testcase>
</testsuite>
