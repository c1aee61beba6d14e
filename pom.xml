<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.pindown</groupId>
    <artifactId>pindown-bom</artifactId>
    <version>0.1.0</version>
    <relativePath>packaging/bom</relativePath>
  </parent>

  <artifactId>pindown-parent</artifactId>
  <packaging>pom</packaging>
  <description>RDMA memory registration for Java.</description>

  <modules>
    <module>packaging/bom</module>
    <module>api</module>
    <module>spi</module>
    <module>ffi</module>
    <module>core</module>
    <module>driver-sim</module>
    <module>driver-verbs</module>
    <module>driver-tcp</module>
    <module>driver-mthca</module>
    <module>driver-mt23108</module>
    <module>driver-ehca</module>
    <module>driver-efa</module>
    <module>driver-mlx5</module>
    <module>messaging</module>
    <module>testkit</module>
    <module>integrations/guice</module>
    <module>integrations/micrometer</module>
    <module>integrations/netty</module>
    <module>integrations/arrow</module>
    <module>cli</module>
    <module>examples</module>
    <module>packaging/all</module>
    <module>packaging/archetype</module>
    <module>tests/test-support</module>
    <module>tests/integration-tests</module>
    <module>tests/osgi</module>
    <module>tests/stress</module>
    <module>tests/benchmarks</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>25</maven.compiler.release>
    <!-- True in modules that serve only this repository. -->
    <unpublished>false</unpublished>
    <maven.install.skip>${unpublished}</maven.install.skip>
    <maven.deploy.skip>${unpublished}</maven.deploy.skip>
    <excludedGroups>guest</excludedGroups>

    <!-- Packages that a bundle may import from one that is installed later. -->
    <bundle.dynamicImports/>

    <jazzer.version>0.30.0</jazzer.version>
    <jmh.version>1.37</jmh.version>
    <junit.version>5.14.5</junit.version>
    <mockito.version>5.24.0</mockito.version>
    <netty.version>4.2.21.Final</netty.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.pindown</groupId>
        <artifactId>pindown-test-support</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>${junit.version}</version>
        <type>pom</type>
        <scope>import</scope>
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
    <dependency>
      <groupId>org.mockito</groupId>
      <artifactId>mockito-core</artifactId>
      <version>${mockito.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-assembly-plugin</artifactId>
          <version>3.8.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <compilerArgs>
              <arg>-Xlint:all,-module,-try,-processing,-requires-automatic,-requires-transitive-automatic</arg>
            </compilerArgs>
          </configuration>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <useModulePath>false</useModulePath>
            <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
            <argLine>--enable-native-access=ALL-UNNAMED -Xshare:off -XX:+UseSerialGC
              -javaagent:"${settings.localRepository}/org/mockito/mockito-core/${mockito.version}/mockito-core-${mockito.version}.jar"</argLine>
            <systemPropertyVariables>
              <guice_bytecode_gen_option>DISABLED</guice_bytecode_gen_option>
              <junit.jupiter.execution.timeout.default>5 m</junit.jupiter.execution.timeout.default>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <configuration>
            <java>
              <excludes>
                <exclude>**/generated/**</exclude>
              </excludes>
              <googleJavaFormat>
                <version>2.0.0</version>
              </googleJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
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
                <requireJavaVersion>
                  <version>[25,)</version>
                  <message>Maven itself must run on JDK 25 or later: set JAVA_HOME, or use bin/mvn.</message>
                </requireJavaVersion>
              </rules>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Every library that is a Java module is an OSGi bundle too. -->
    <profile>
      <id>bundle</id>
      <activation>
        <file>
          <exists>${basedir}/src/main/java/module-info.java</exists>
        </file>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>biz.aQute.bnd</groupId>
            <artifactId>bnd-maven-plugin</artifactId>
            <version>7.5.0</version>
            <configuration>
              <bnd><![CDATA[
                Bundle-SymbolicName: io.${replacestring;${project.artifactId};-;.}
                -exportcontents: !*.generated.*, *.internal.*;x-internal:=true;-noimport:=true, io.pindown.*;-noimport:=true
                # Before 1.0 a minor version may change the internal packages that the bundles share.
                Import-Package: io.pindown.*;version="${range;[==,=+)}", !org.jspecify.*, \
                  jdk.jfr.*;resolution:=optional, javax.management.*;resolution:=optional, \
                  org.junit.*;resolution:=optional, org.opentest4j.*;resolution:=optional, *
                DynamicImport-Package: ${bundle.dynamicImports}
                -noimportjava: true
                -noclassforname: true
                -noextraheaders: true
                -removeheaders: Private-Package, Bundle-DocURL, Bundle-SCM
                -fixupmessages: "Unused (Import|Export)-Package instructions", "The JAR is empty"
              ]]></bnd>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>bnd-process</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-jar-plugin</artifactId>
            <configuration>
              <archive>
                <manifestFile>${project.build.outputDirectory}/META-INF/MANIFEST.MF</manifestFile>
              </archive>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Formatter, Error Prone, NullAway and fatal warnings. A profile, so that a first build is quick. -->
    <profile>
      <id>lint</id>
      <properties>
        <errorprone>-Xplugin:ErrorProne -XepExcludedPaths:.*/(generated|generated-sources)/.*</errorprone>
      </properties>
      <build>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <failOnWarning>true</failOnWarning>
              <compilerArgs combine.children="append">
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.53.0</version>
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
                    <arg>-Xdoclint:all,-missing</arg>
                    <arg>-Xdoclint/package:-io.pindown.ffi.internal.generated.*</arg>
                    <arg>${errorprone} -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=io.pindown -XepOpt:NullAway:JSpecifyMode=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Adds jars of sources and Javadoc, and the command's archive. -->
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
                <configuration>
                  <skipSource>${unpublished}</skipSource>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
                <configuration>
                  <skip>${unpublished}</skip>
                  <quiet>true</quiet>
                  <doclint>all,-missing</doclint>
                  <detectOfflineLinks>false</detectOfflineLinks>
                  <!-- Megabytes of fonts in every jar otherwise. -->
                  <additionalOptions>--no-fonts</additionalOptions>
                  <additionalJOptions>-J-XX:TieredStopAtLevel=1,-J-XX:+UseSerialGC</additionalJOptions>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- Spark is a download of 280 MB, so its plugin is built only on request. -->
    <profile>
      <id>spark</id>
      <modules>
        <module>integrations/spark</module>
      </modules>
    </profile>
    <!-- Only for bin/api-check to fetch its tool with. -->
    <profile>
      <id>japicmp</id>
      <dependencies>
        <dependency>
          <groupId>com.github.siom79.japicmp</groupId>
          <artifactId>japicmp</artifactId>
          <version>0.27.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
