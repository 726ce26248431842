<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>radrelay.tests</groupId>
  <artifactId>rhino-counterpart</artifactId>
  <version>1</version>

  <dependencies>
    <!-- The JavaScript engine of Mirth 4.5. -->
    <dependency><groupId>org.mozilla</groupId><artifactId>rhino</artifactId><version>1.7.13</version></dependency>
  </dependencies>
</project>
