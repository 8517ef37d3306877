<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.namenode.http-address</name><value>127.0.0.1:9870</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:1101${mapline.node}</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:1102${mapline.node}</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:1103${mapline.node}</value></property>

  <!-- Reads and writes survive the loss of one node. Three nodes have no spare for a broken write pipeline. -->
  <property><name>dfs.replication</name><value>2</value></property>
  <property><name>dfs.client.block.write.replace-datanode-on-failure.enable</name><value>false</value></property>

  <!-- Closing a file often waits this long once, and a job closes many files. The default is 400. -->
  <property><name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name><value>20</value></property>
  <property><name>dfs.client.block.write.locateFollowingBlock.retries</name><value>12</value></property>
</configuration>
