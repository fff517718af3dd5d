<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.millrace</groupId>
  <artifactId>millrace-parent</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>
  <name>Millrace</name>
  <description>An embeddable flow table and packet action engine for the JVM</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <modules>
    <module>testkit</module>
    <module>hash</module>
    <module>parser</module>
    <module>flowtable</module>
    <module>tcp-tracker</module>
    <module>qos</module>
    <module>action-vm</module>
    <module>engine</module>
    <module>policy</module>
    <module>store</module>
    <module>standby</module>
    <module>ipfix</module>
    <module>ports</module>
    <module>cli</module>
    <module>bench</module>
    <module>fuzz</module>
    <module>races</module>
    <module>examples</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
    <agrona.export>--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED</agrona.export>
    <chronicle.opens>--add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.lang.reflect=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/jdk.internal.ref=ALL-UNNAMED --add-opens=jdk.compiler/com.sun.tools.javac.file=ALL-UNNAMED</chronicle.opens>
    <!-- Later JVMs warn of JNA's native calls and Chronicle's Unsafe unless told. -->
    <native.access>--enable-native-access=ALL-UNNAMED -Dsun.misc.unsafe.memory.access=allow</native.access>
    <!-- Off: a bit field reads best as "a << 8 | b", and raw reads throw nothing that a fence would need "finally" for. -->
    <errorprone>-Xplugin:ErrorProne -XepDisableWarningsInGeneratedCode -Xep:OperatorPrecedence:OFF -Xep:ReachabilityFenceUsage:OFF -XepExcludedPaths:.*/generated-.*</errorprone>
    <!-- All that a module may bring to its users, directly or not. The library's modules narrow it. -->
    <may.bring>*</may.bring>
    <tests.excluded>slow</tests.excluded>
    <jmh.version>1.37</jmh.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.14.5</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.agrona</groupId>
        <artifactId>agrona</artifactId>
        <version>2.6.0</version>
      </dependency>
      <dependency>
        <groupId>org.ow2.asm</groupId>
        <artifactId>asm</artifactId>
        <version>9.10.1</version>
      </dependency>
      <dependency>
        <groupId>net.jqwik</groupId>
        <artifactId>jqwik</artifactId>
        <version>1.9.3</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.1</version>
          <configuration>
            <useModulePath>false</useModulePath>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.4</version>
          <configuration>
            <argLine>${agrona.export} ${chronicle.opens} ${native.access} -XX:+UseSerialGC</argLine>
            <useModulePath>false</useModulePath>
            <excludedGroups>${tests.excluded}</excludedGroups>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.8.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <!-- Only the tests that are too slow for every build: those that kill processes, or drive real tools. -->
    <profile>
      <id>slow</id>
      <properties>
        <tests.excluded />
        <groups>slow</groups>
      </properties>
    </profile>
    <!-- Mutation testing of the classes named by -DtargetClasses, against their module's tests; see docs/testing.md. -->
    <profile>
      <id>pit</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.pitest</groupId>
            <artifactId>pitest-maven</artifactId>
            <version>1.20.4</version>
            <dependencies>
              <dependency>
                <groupId>org.pitest</groupId>
                <artifactId>pitest-junit5-plugin</artifactId>
                <version>1.2.3</version>
              </dependency>
            </dependencies>
            <configuration>
              <!-- A mutant that strays in raw memory crashes its JVM. That counts as a kill, and should leave no file. -->
              <jvmArgs>
                <arg>-XX:+SuppressFatalErrorMessage</arg>
                <arg>-XX:-CreateCoredumpOnCrash</arg>
                <arg>-XX:TieredStopAtLevel=1</arg>
                <arg>-Xmx1g</arg>
              </jvmArgs>
              <!-- Races kill by chance, and take long. -->
              <excludedTestClasses>*RaceTest</excludedTestClasses>
              <targetTests>io.millrace.*</targetTests>
              <excludedGroups>slow</excludedGroups>
              <avoidCallsTo>java.lang.ref.Reference,java.lang.invoke.VarHandle</avoidCallsTo>
              <timeoutConstant>2000</timeoutConstant>
              <outputFormats>HTML,CSV</outputFormats>
              <failWhenNoMutations>false</failWhenNoMutations>
            </configuration>
            <executions>
              <execution>
                <phase>test-compile</phase>
                <goals>
                  <goal>mutationCoverage</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Error Prone and NullAway. They double the time to compile, and see only what is compiled, so run them after a clean. -->
    <profile>
      <id>lint</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.42.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:ERROR -XepOpt:NullAway:OnlyNullMarked=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:OFF -XepOpt:NullAway:OnlyNullMarked=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- The formatter, the compiler's warnings and the limits on dependencies. The launchers leave them out with -Dquick. -->
    <profile>
      <id>checks</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <properties>
        <!-- The compiler stops at the first class with a warning; set this false to see them all. -->
        <maven.compiler.failOnWarning>true</maven.compiler.failOnWarning>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <compilerArgs combine.children="append">
                <arg>-Xlint:all,-options,-processing,-module,-requires-automatic,-requires-transitive-automatic,-exports,-classfile</arg>
              </compilerArgs>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-enforcer-plugin</artifactId>
            <version>3.7.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>enforce</goal>
                </goals>
                <configuration>
                  <rules>
                    <bannedDependencies>
                      <message>The module's may.bring does not list it; see docs/architecture.md.</message>
                      <excludes>*:*:*:*:compile,*:*:*:*:runtime</excludes>
                      <includes>${may.bring}</includes>
                    </bannedDependencies>
                    <bannedDependencies>
                      <message>It reports usage over the network.</message>
                      <excludes>net.openhft:chronicle-analytics</excludes>
                    </bannedDependencies>
                  </rules>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <version>3.11.0</version>
            <configuration>
              <java>
                <palantirJavaFormat>
                  <version>2.103.0</version>
                </palantirJavaFormat>
              </java>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Sources and Javadoc jars, and the command's archive. -->
    <profile>
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.4.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <configuration>
              <doclint>all,-missing</doclint>
              <quiet>true</quiet>
              <detectOfflineLinks>false</detectOfflineLinks>
              <excludePackageNames>*.internal:*.internal.*:io.millrace.testkit.live</excludePackageNames>
              <skippedModules>millrace-cli,millrace-bench,millrace-fuzz,millrace-races,millrace-examples</skippedModules>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
