<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the GCToolKit that reads our logs. It is given as an extension, so that `mvn validate`
     fetches it without first fetching any plug-in. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>midden</groupId>
  <artifactId>gc-log-check</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <build>
    <extensions>
      <extension>
        <groupId>com.microsoft.gctoolkit</groupId>
        <artifactId>gctoolkit-parser</artifactId>
        <version>3.5.0</version>
      </extension>
    </extensions>
  </build>
</project>
