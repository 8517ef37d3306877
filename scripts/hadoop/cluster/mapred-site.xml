<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.application.classpath</name><value>${env.HADOOP_HOME}/share/hadoop/common/lib/*</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>127.0.0.1:10020</value></property>
  <property><name>mapreduce.jobhistory.admin.address</name><value>127.0.0.1:10033</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>127.0.0.1:19888</value></property>
  <property><name>mapreduce.shuffle.port</name><value>1104${mapline.node}</value></property>

  <!-- The admin options, so that a job can set its own without losing these. -->
  <property><name>yarn.app.mapreduce.am.admin-command-opts</name><value>${env.MAPLINE_CLUSTER_JVM} -Djava.net.preferIPv4Stack=true --add-opens=java.base/java.lang=ALL-UNNAMED</value></property>
  <property><name>mapreduce.admin.map.child.java.opts</name><value>${env.MAPLINE_CLUSTER_JVM} -Djava.net.preferIPv4Stack=true</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>${env.MAPLINE_CLUSTER_JVM} -Djava.net.preferIPv4Stack=true</value></property>

  <!-- The defaults are 1 to 5 s, and would be most of a tiny job's time. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
</configuration>
