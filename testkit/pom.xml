<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.millrace</groupId>
    <artifactId>millrace-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>millrace-testkit</artifactId>
  <description>Builds frames for tests and reads them back, sharing no code with the rest of Millrace</description>

  <properties>
    <!-- Its own name, so that it may bring nothing else. -->
    <may.bring>io.millrace:millrace-testkit</may.bring>
  </properties>

  <dependencies>
    <!-- For the package "live" alone. Users do not inherit it. -->
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
