<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.pindown</groupId>
    <artifactId>pindown-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>pindown-api</artifactId>
  <description>The types that an application uses.</description>

  <properties>
    <!-- For Pindown.load(). The core imports the API, so the API cannot wait for it to resolve. -->
    <bundle.dynamicImports>io.pindown.core.internal.dispatch</bundle.dynamicImports>
  </properties>
</project>
