<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic values, made up for this example. -->
<DataQualitySubjectMeasurementMessage xmlns="http://www.mitre.org/dqme"
    actionType="create" initiator="Example audit" txDateTime="2009-01-08T01:00:00Z">
  <DataQualitySubjectMeasurement dataQualitySubjectName="G081 TO REMIS AIRCRAFT STATUS COMPARISON">
    <DimensionMeasurement name="precision" value="0.99"/>
    <DimensionMeasurement name="precision" value="0.975">
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
    </DimensionMeasurement>
    <DimensionMeasurement name="timeliness" value="0.91"/>
    <DimensionMeasurement name="accuracy" value="0.88"/>
  </DataQualitySubjectMeasurement>
</DataQualitySubjectMeasurementMessage>
