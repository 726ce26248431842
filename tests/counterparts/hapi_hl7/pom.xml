<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>radrelay.tests</groupId>
  <artifactId>hapi-hl7-counterpart</artifactId>
  <version>1</version>

  <properties>
    <hapi.version>2.6.0</hapi.version>
  </properties>

  <dependencies>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v23</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v231</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v24</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v25</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v251</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v26</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v27</artifactId><version>${hapi.version}</version></dependency>
    <dependency><groupId>ca.uhn.hapi</groupId><artifactId>hapi-structures-v28</artifactId><version>${hapi.version}</version></dependency>
  </dependencies>
</project>
