<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.pindown</groupId>
    <artifactId>pindown-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>pindown-messaging</artifactId>
  <description>Messages, requests, batches, leases and byte channels, on any device.</description>

  <dependencies>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-sim</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-testkit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-test-support</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.pindown</groupId>
      <artifactId>pindown-driver-tcp</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.code-intelligence</groupId>
      <artifactId>jazzer</artifactId>
      <version>${jazzer.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
