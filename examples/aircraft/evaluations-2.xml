<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic counts and records, made up for this example. -->
<BusinessRuleEvaluationSetMessage xmlns="http://www.mitre.org/dqme"
    actionType="create" initiator="Example profiler" txDateTime="2009-01-06T01:00:00Z">
  <BusinessRuleEvaluationSet subject="G081 TO REMIS AIRCRAFT STATUS COMPARISON">
    <BusinessRuleEvaluation name="Status Records" recordCount="1000" violations="0"/>
    <BusinessRuleEvaluation name="Valid Aircrafts" recordCount="1000" violations="20"/>
    <BusinessRuleEvaluation name="Valid Tail Numbers" recordCount="1000" violations="50"/>
    <BusinessRuleEvaluation name="Valid Commands" recordCount="1000" violations="0"/>
    <BusinessRuleEvaluation name="Valid Work Unit Codes" recordCount="1000" violations="80"/>
    <BusinessRuleEvaluation name="Valid Purpose Codes" recordCount="1000" violations="0"/>
    <BusinessRuleEvaluation name="Valid Purpose Code Commands" recordCount="1000" violations="0"/>
    <BusinessRuleEvaluation name="Valid Organizations" recordCount="1000" violations="22"/>
    <BusinessRuleEvaluation name="Valid Work Centers" recordCount="1000" violations="76"/>
    <BusinessRuleEvaluation name="Valid Status Start Stop Dates" recordCount="1000" violations="0"/>
    <BusinessRuleEvaluation name="Compare Sum Status Hours" recordCount="1000" violations="35"/>
    <BusinessRuleEvaluation name="Late Reported Status" recordCount="1000" violations="250"/>
  </BusinessRuleEvaluationSet>
</BusinessRuleEvaluationSetMessage>
