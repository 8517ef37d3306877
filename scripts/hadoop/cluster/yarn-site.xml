<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.address</name><value>127.0.0.1:1105${mapline.node}</value></property>
  <property><name>yarn.nodemanager.localizer.address</name><value>127.0.0.1:1106${mapline.node}</value></property>
  <property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:1107${mapline.node}</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <!-- Containers expand the ${env.*} of these files again, so they need the same variables. -->
  <property><name>yarn.nodemanager.env-whitelist</name><value>JAVA_HOME,HADOOP_HOME,HADOOP_CONF_DIR,PATH,LANG,TZ,MAPLINE_CLUSTER_STATE,MAPLINE_CLUSTER_LOGS,MAPLINE_CLUSTER_JVM</value></property>
  <!-- The only directory whose default is not in hadoop.tmp.dir. -->
  <property><name>yarn.node-attribute.fs-store.root-dir</name><value>file://${hadoop.tmp.dir}/node-attributes</value></property>
  <!-- A nearly full disk would make every node unhealthy, and jobs would never start. -->
  <property><name>yarn.nodemanager.disk-health-checker.enable</name><value>false</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>

  <property><name>yarn.nodemanager.log-dirs</name><value>${env.MAPLINE_CLUSTER_LOGS}</value></property>
  <property><name>yarn.log-aggregation-enable</name><value>true</value></property>
  <property><name>yarn.log-aggregation.enable-local-cleanup</name><value>false</value></property>

  <!-- The time until a node without heartbeats is declared lost. The default is 10 minutes. -->
  <property><name>yarn.nm.liveness-monitor.expiry-interval-ms</name><value>20000</value></property>
  <!-- How long an application master tries to stop a container on a dead node. The default is 3 minutes. -->
  <property><name>yarn.client.nodemanager-connect.max-wait-ms</name><value>3000</value></property>
  <property><name>yarn.client.nodemanager-connect.retry-interval-ms</name><value>1000</value></property>

  <!-- Three tasks, or an application master and one task, so that a job's tasks run on several nodes. -->
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>3072</value></property>
  <!-- Half is reserved for tasks, so that the application masters of concurrent jobs cannot starve them. -->
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.5</value></property>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property>

  <!-- The defaults suit thousands of nodes, and would be most of a tiny job's time. -->
  <property><name>yarn.resourcemanager.connect.retry-interval.ms</name><value>200</value></property>
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
  <property><name>yarn.client.application-client-protocol.poll-interval-ms</name><value>50</value></property>
</configuration>
