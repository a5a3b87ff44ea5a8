<?xml version="1.0" encoding="UTF-8"?>
<DataQualitySubjectDefinitionMessage xmlns="http://www.mitre.org/dqme"
    actionType="create" initiator="Maintenance data panel" txDateTime="2009-01-02T09:00:00-05:00">
  <DataQualitySubjectDefinition name="G081 TO REMIS AIRCRAFT STATUS COMPARISON">
    <Description>Whether the aircraft statuses that G081 sends agree with those that REMIS keeps.</Description>
    <Category name="Maintenance"/>

    <DataItem name="G081 Status Transactions">
      <Description>The daily file of status changes from the field.</Description>
      <DataElementRef datasource="G081" database="cams_fm_ar" table="v_afks_remis_8018" column="SERIAL_NUMBER"/>
      <DataElementRef datasource="G081" database="cams_fm_ar" table="v_afks_remis_8018" column="EQUIPMENT_DESIGNATOR"/>
    </DataItem>
    <DataItem name="REMIS Asset type">
      <Description>The register in which each aircraft is looked up.</Description>
      <DataElementRef datasource="REMIS" database="remis_ev" table="asset_type" column="equip_desig_ID"/>
      <DataElementRef datasource="REMIS" database="remis_ev" table="asset_type" column="type_equip_ID"/>
    </DataItem>

    <ScopeSpecification name="POSSESSING_COMMAND"/>
    <ScopeSpecification name="POSSESSING_ORGAN"/>
    <ScopeSpecification name="EQUIPMENT_DESIGNATOR"/>

    <BusinessRule lang="english" name="Status Records">Every status record that G081 sent. Its total is the denominator of each metric.</BusinessRule>
    <BusinessRule lang="english" name="Valid Aircrafts">REMIS knows the equipment designator.</BusinessRule>
    <BusinessRule lang="english" name="Valid Tail Numbers">REMIS knows the serial number.</BusinessRule>
    <BusinessRule lang="english" name="Valid Commands">REMIS knows the possessing command.</BusinessRule>
    <BusinessRule lang="english" name="Valid Work Unit Codes">The work unit code exists for this type of aircraft.</BusinessRule>
    <BusinessRule lang="english" name="Valid Purpose Codes">REMIS knows the possession purpose code.</BusinessRule>
    <BusinessRule lang="english" name="Valid Purpose Code Commands">The possessing command may use the purpose code.</BusinessRule>
    <BusinessRule lang="english" name="Valid Organizations">REMIS knows the possessing organization.</BusinessRule>
    <BusinessRule lang="english" name="Valid Work Centers">The work center belongs to the organization.</BusinessRule>
    <BusinessRule lang="english" name="Valid Status Start Stop Dates">The status does not stop before it starts.</BusinessRule>
    <BusinessRule lang="english" name="Compare Sum Status Hours">Both systems hold the same hours for the aircraft and day.</BusinessRule>
    <BusinessRule lang="english" name="Late Reported Status">The status reached REMIS within a day of its start.</BusinessRule>

    <DataQualityDimension name="precision">
      <DataQualityMetric lang="dqmdl">1 - (Compare_Sum_Status_Hours.failed / Status_Records.total)</DataQualityMetric>
      <AssessmentRule value="normal" low="0.97" high="1"/>
      <AssessmentRule value="warning" low="0.93" high="0.96"/>
      <AssessmentRule value="critical" low="0" high="0.92"/>
      <ActionRule start="any" end="critical">
        <Action type="email">
          <ActionParam name="email_address" value="steward@example.org"/>
          <ActionParam name="subject" value="Aircraft status: precision is critical"/>
          <ActionParam name="body">
            <![CDATA[G081 and REMIS disagree on the status hours of too many aircraft.]]>
          </ActionParam>
        </Action>
      </ActionRule>
    </DataQualityDimension>

    <DataQualityDimension name="timeliness">
      <DataQualityMetric lang="dqmdl">1 - (Late_Reported_Status.failed / Status_Records.total)</DataQualityMetric>
      <AssessmentRule value="normal" low="0.8" high="1"/>
      <AssessmentRule value="warning" low="0.63" high="0.79"/>
      <AssessmentRule value="critical" low="0" high="0.62"/>
      <ActionRule start="normal" end="warning">
        <Action type="alert">
          <ActionParam name="title" value="Aircraft statuses are arriving late"/>
          <ActionParam name="message" value="Timeliness was normal and is now at warning."/>
          <ActionParam name="urgent" value="Y"/>
        </Action>
      </ActionRule>
    </DataQualityDimension>

    <DataQualityDimension name="accuracy">
      <DataQualityMetric lang="dqmdl">
        1 - ((Valid_Aircrafts.failed * 1.05 + Valid_Tail_Numbers.failed * 1.02 + Valid_Commands.failed
        + Valid_Work_Unit_Codes.failed + Valid_Purpose_Codes.failed + Valid_Purpose_Code_Commands.failed
        + Valid_Organizations.failed + Valid_Work_Centers.failed + Valid_Status_Start_Stop_Dates.failed)
        / Status_Records.total)
      </DataQualityMetric>
      <AssessmentRule value="normal" low="0.84" high="1"/>
      <AssessmentRule value="warning" low="0.71" high="0.83"/>
      <AssessmentRule value="critical" low="0" high="0.70"/>
      <ActionRule start="warning" end="critical">
        <Action type="report">
          <ActionParam name="report_name" value="G081/REMIS Status Detail"/>
          <ActionParam name="report_type" value="Cognos ReportNet"/>
          <ActionParam name="environment" value="production"/>
          <ActionParam name="schedule_time" value="now()"/>
        </Action>
      </ActionRule>
    </DataQualityDimension>
  </DataQualitySubjectDefinition>
</DataQualitySubjectDefinitionMessage>
