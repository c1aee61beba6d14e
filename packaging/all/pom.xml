<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.pindown</groupId>
    <artifactId>pindown-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>pindown-all</artifactId>
  <description>One dependency that brings the core, messaging and every driver.</description>

  <dependencies>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-messaging</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-sim</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-verbs</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-tcp</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-mthca</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-mt23108</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-ehca</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-efa</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-mlx5</artifactId>
    </dependency>
  </dependencies>
</project>
