<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:8020</value></property>
  <!-- The default parent of each daemon's data directory. hadoop.sh overrides it for each node. -->
  <property><name>hadoop.tmp.dir</name><value>${env.MAPLINE_CLUSTER_STATE}/data</value></property>
  <!-- The last digit of a node's ports. hadoop.sh overrides it for each node; other processes only parse those ports. -->
  <property><name>mapline.node</name><value>0</value></property>

  <!-- The daemons start together, so their first connection attempts are refused. -->
  <property><name>ipc.client.connect.retry.interval</name><value>200</value></property>
</configuration>
