<?xml version="1.0" encoding="UTF-8"?>
<!-- The command, ready to run. It keeps the checkout's layout, so that one launcher serves both. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>archive</id>
  <formats>
    <format>tar.gz</format>
  </formats>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
    </dependencySet>
  </dependencySets>
  <fileSets>
    <fileSet>
      <directory>..</directory>
      <outputDirectory />
      <fileMode>0755</fileMode>
      <includes>
        <include>millrace</include>
        <include>deploy/millrace-*</include>
        <include>examples/demo</include>
      </includes>
    </fileSet>
    <fileSet>
      <directory>..</directory>
      <outputDirectory />
      <includes>
        <include>LICENSE</include>
        <include>README.md</include>
        <include>cli/src/test/resources/**/servicing.c</include>
        <include>deploy/**</include>
        <include>docs/**</include>
        <include>CHANGELOG.md</include>
        <include>examples/src/**</include>
        <include>samples/*.pcap</include>
        <include>samples/*.yaml</include>
        <include>scripts/launch.sh</include>
      </includes>
      <excludes>
        <exclude>deploy/millrace-*</exclude>
      </excludes>
    </fileSet>
  </fileSets>
</assembly>
