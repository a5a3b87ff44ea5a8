<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic counts and records, made up for this example. -->
<BusinessRuleEvaluationSetMessage xmlns="http://www.mitre.org/dqme"
    actionType="create" initiator="Example profiler" txDateTime="2009-01-07T01:00:00Z">
  <BusinessRuleEvaluationSet subject="G081 TO REMIS AIRCRAFT STATUS COMPARISON">
    <BusinessRuleEvaluation name="Status Records" recordCount="600" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Status Records" recordCount="400" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Aircrafts" recordCount="600" violations="10">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Aircrafts" recordCount="400" violations="30">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Tail Numbers" recordCount="600" violations="30">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Tail Numbers" recordCount="400" violations="70">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Commands" recordCount="600" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Commands" recordCount="400" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Work Unit Codes" recordCount="600" violations="50">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Work Unit Codes" recordCount="400" violations="50">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Purpose Codes" recordCount="600" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Purpose Codes" recordCount="400" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Purpose Code Commands" recordCount="600" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Purpose Code Commands" recordCount="400" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Organizations" recordCount="600" violations="0">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Organizations" recordCount="400" violations="22">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
      <Violation recordId="rec2"/>
      <Violation recordId="rec3"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Work Centers" recordCount="600" violations="20">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Work Centers" recordCount="400" violations="60">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Status Start Stop Dates" recordCount="600" violations="1">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Valid Status Start Stop Dates" recordCount="400" violations="3">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Compare Sum Status Hours" recordCount="600" violations="20">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
      <Violation recordId="rec1"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Compare Sum Status Hours" recordCount="400" violations="80">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
      <Violation recordId="rec2"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Late Reported Status" recordCount="600" violations="100">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" WC130J"/>
      <Scope name="POSSESSING_COMMAND" value="AFR"/>
      <Scope name="POSSESSING_ORGAN" value="0053WERSQ"/>
    </BusinessRuleEvaluation>
    <BusinessRuleEvaluation name="Late Reported Status" recordCount="400" violations="170">
      <Scope name="EQUIPMENT_DESIGNATOR" value=" C130J"/>
      <Scope name="POSSESSING_COMMAND" value="MTC"/>
      <Scope name="POSSESSING_ORGAN" value="0000WRALC"/>
    </BusinessRuleEvaluation>
    <Record recordId="rec1">
      <Element name="SERIAL_NUMBER" value="0000000101"/>
      <Element name="G081_HOURS" value="24"/>
      <Element name="REMIS_HOURS" value="18.5"/>
    </Record>
    <Record recordId="rec2">
      <Element name="SERIAL_NUMBER" value="0000000202"/>
      <Element name="G081_HOURS" value="24"/>
      <Element name="REMIS_HOURS" value="12"/>
    </Record>
    <Record recordId="rec3">
      <Element name="SERIAL_NUMBER" value="0000000203"/>
      <Element name="G081_HOURS" value="6"/>
      <Element name="REMIS_HOURS"/>
    </Record>
  </BusinessRuleEvaluationSet>
</BusinessRuleEvaluationSetMessage>
