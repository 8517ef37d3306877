<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that scripts/hadoop.sh downloads. That script sets hadoop.version and selects a profile. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>mapline</groupId>
  <artifactId>hadoop-for-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-streaming</artifactId>
      <version>${hadoop.version}</version>
    </dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>cluster</id>
      <dependencies>
        <!-- Depends on the clients and on every HDFS and YARN daemon. -->
        <dependency>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-minicluster</artifactId>
          <version>${hadoop.version}</version>
        </dependency>
        <!-- Hadoop's LZ4 codec needs this, but declares it as provided. -->
        <dependency>
          <groupId>org.lz4</groupId>
          <artifactId>lz4-java</artifactId>
          <version>1.8.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>client</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-client</artifactId>
          <version>${hadoop.version}</version>
        </dependency>
        <!-- The client of 3.1 has no SLF4J binding, and would log nothing. -->
        <dependency>
          <groupId>org.slf4j</groupId>
          <artifactId>slf4j-log4j12</artifactId>
          <version>1.7.25</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
