<?xml version="1.0" encoding="UTF-8"?>
<archetype-descriptor xmlns="http://maven.apache.org/plugins/maven-archetype-plugin/archetype-descriptor/1.1.0"
                      name="pindown-driver">
  <requiredProperties>
    <requiredProperty key="driverName">
      <validationRegex>[a-z][a-z0-9_-]*</validationRegex>
    </requiredProperty>
    <requiredProperty key="classPrefix">
      <defaultValue>${driverName.substring(0,1).toUpperCase()}${driverName.substring(1).replace("-","").replace("_","")}</defaultValue>
    </requiredProperty>
    <requiredProperty key="dataPath">
      <defaultValue>false</defaultValue>
      <validationRegex>true|false</validationRegex>
    </requiredProperty>
    <requiredProperty key="pindownVersion">
      <defaultValue>${project.version}</defaultValue>
    </requiredProperty>
  </requiredProperties>
  <fileSets>
    <fileSet filtered="true" packaged="true" encoding="UTF-8">
      <directory>src/main/java</directory>
      <includes>
        <include>*Driver.java</include>
      </includes>
    </fileSet>
    <fileSet filtered="true" packaged="true" encoding="UTF-8"
             includeCondition="#if ($dataPath == 'true')false#{else}true#end">
      <directory>src/main/java</directory>
      <includes>
        <include>*Emulator.java</include>
        <include>*Layout.java</include>
        <include>*Model.java</include>
      </includes>
    </fileSet>
    <fileSet filtered="true" packaged="true" encoding="UTF-8" includeCondition="$dataPath">
      <directory>src/main/java</directory>
      <includes>
        <include>*Connection.java</include>
        <include>*Device.java</include>
        <include>*Domain.java</include>
        <include>*Memory.java</include>
        <include>*Queue.java</include>
      </includes>
    </fileSet>
    <fileSet filtered="true" encoding="UTF-8">
      <directory>src/main/java</directory>
      <includes>
        <include>module-info.java</include>
      </includes>
    </fileSet>
    <fileSet filtered="true" encoding="UTF-8">
      <directory>src/main/resources</directory>
    </fileSet>
    <fileSet filtered="true" packaged="true" encoding="UTF-8">
      <directory>src/test/java</directory>
    </fileSet>
  </fileSets>
</archetype-descriptor>
