BEGIN TRANSACTION;
CREATE TABLE mspp_actions (
	id INTEGER NOT NULL, 
	assessment BIGINT NOT NULL, 
	dimension TEXT NOT NULL, 
	context TEXT NOT NULL, 
	state_before TEXT NOT NULL, 
	state_after TEXT NOT NULL, 
	type TEXT NOT NULL, 
	title TEXT NOT NULL, 
	text TEXT NOT NULL, 
	urgent BOOLEAN NOT NULL, 
	messages TEXT NOT NULL, 
	undeliverable TEXT, 
	acknowledged DATETIME, 
	acknowledged_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_actions" VALUES(1,2,'accuracy','','normal','critical','alert','[stored] The accuracy of Raw returns is critical in 2021','2021, version 1 of returns: The accuracy of Raw returns is critical (0.5). It was normal.
Rules that fail:
  plausible: 1 of 2
Worst scopes:
  sector = trade: 0, critical

Bands: normal 1 to 1, critical 0 to 1.
http://127.0.0.1:8000/dagster/assets/returns?view=checks
For the counts: mspp dq rules ''Raw returns'' -p 2021',0,'[]',NULL,NULL,NULL);
CREATE TABLE mspp_assessments (
	id INTEGER NOT NULL, 
	subject TEXT NOT NULL, 
	period TEXT NOT NULL, 
	definition INTEGER NOT NULL, 
	version INTEGER, 
	run BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	only_history BOOLEAN NOT NULL, 
	results TEXT NOT NULL, 
	parts TEXT NOT NULL, 
	measurements TEXT NOT NULL, 
	failure TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_assessments" VALUES(1,'raw_returns','2020',1,1,4,'2027-01-02 07:35:36.235641',0,'[["accuracy", "", "1", "normal", null]]','[{"totals": {"plausible": [3, 0]}, "files": {"counts": {"quality.details/7007fec9776d5a322df7939df7127d1b.parquet": "7007fec9776d5a322df7939df7127d1b9ab4235dea35750ae225dec958b46d2f"}}, "digest": "d7f6ffc76829baf58916212c5753424d", "time": null}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(2,'raw_returns','2021',1,1,8,'2027-01-02 07:35:36.373680',0,'[["accuracy", "", "1/2", "critical", null]]','[{"totals": {"plausible": [2, 1]}, "files": {"counts": {"quality.details/be59e8a64b6ce69fa7a9c1f06116a420.parquet": "be59e8a64b6ce69fa7a9c1f06116a420f5bf7bdb6a889cd51672e1aae1f427dd"}, "violations": {"quality.details/3f935f73eac1c85b190079a2b6fbb729.parquet": "3f935f73eac1c85b190079a2b6fbb729ce05e00c73e68d7b505553b67ae46bda"}, "records": {"quality.details/a19d07dc32169bcfd51b4554d22b9dcd.parquet": "a19d07dc32169bcfd51b4554d22b9dcd942edf91e1ef70b481e1d7fce69b582d"}}, "digest": "6ad3b4db6f02451757f4bf6ebcd1f67a", "time": null}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(3,'raw_returns','2022',1,1,10,'2027-01-02 07:35:36.412543',0,'[]','[]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(4,'raw_returns','2020',1,2,17,'2027-01-02 07:35:36.749731',0,'[["accuracy", "", "1", "normal", null]]','[{"totals": {"plausible": [3, 0]}, "files": {"counts": {"quality.details/7007fec9776d5a322df7939df7127d1b.parquet": "7007fec9776d5a322df7939df7127d1b9ab4235dea35750ae225dec958b46d2f"}}, "digest": "99d6d29ee0df2792916b511ab18028b1", "time": null}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(5,'g081_to_remis_aircraft_status_comparison','',1,NULL,18,'2009-01-05 01:00:00.000000',0,'[["precision", "", "49/50", "normal", "2009-01-05T01:00:00+00:00"], ["timeliness", "", "9/10", "normal", "2009-01-05T01:00:00+00:00"], ["accuracy", "", "4/5", "warning", "2009-01-05T01:00:00+00:00"]]','[{"totals": {"Status Records": [1000, 0], "Valid Aircrafts": [1000, 20], "Valid Tail Numbers": [1000, 50], "Valid Commands": [1000, 0], "Valid Work Unit Codes": [1000, 60], "Valid Purpose Codes": [1000, 0], "Valid Purpose Code Commands": [1000, 0], "Valid Organizations": [1000, 22], "Valid Work Centers": [1000, 46], "Valid Status Start Stop Dates": [1000, 0], "Compare Sum Status Hours": [1000, 20], "Late Reported Status": [1000, 100]}, "files": {}, "digest": "", "time": "2009-01-05T01:00:00+00:00"}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(6,'raw_returns','2020',2,2,28,'2027-01-02 09:26:57.385998',0,'[["accuracy", "", "1", "normal", null]]','[{"totals": {"plausible": [3, 0]}, "files": {"counts": {"quality.details/7007fec9776d5a322df7939df7127d1b.parquet": "7007fec9776d5a322df7939df7127d1b9ab4235dea35750ae225dec958b46d2f"}}, "digest": "e56e39fa9214855fc9cdf9d7f36e9690", "time": null}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(7,'raw_returns','2021',2,1,33,'2027-01-02 09:27:02.281732',0,'[["accuracy", "", "1/2", "critical", null]]','[{"totals": {"plausible": [2, 1]}, "files": {"counts": {"quality.details/be59e8a64b6ce69fa7a9c1f06116a420.parquet": "be59e8a64b6ce69fa7a9c1f06116a420f5bf7bdb6a889cd51672e1aae1f427dd"}, "violations": {"quality.details/3f935f73eac1c85b190079a2b6fbb729.parquet": "3f935f73eac1c85b190079a2b6fbb729ce05e00c73e68d7b505553b67ae46bda"}, "records": {"quality.details/a19d07dc32169bcfd51b4554d22b9dcd.parquet": "a19d07dc32169bcfd51b4554d22b9dcd942edf91e1ef70b481e1d7fce69b582d"}}, "digest": "6637cdf83341910837cbdf4df6b3212b", "time": null}]','[]',NULL);
INSERT INTO "mspp_assessments" VALUES(8,'raw_returns','2022',2,1,34,'2027-01-02 09:27:02.355748',0,'[]','[]','[]',NULL);
CREATE TABLE mspp_corrections (
	id INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	"column" TEXT NOT NULL, 
	delivered TEXT, 
	old TEXT, 
	new TEXT, 
	reason TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	ended TEXT, 
	"conflict" TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_corrections" VALUES(1,'sales','2020','{"firm": "A"}','turnover','10','10','11','Checked','tester','2027-01-02 07:35:36.696518',NULL,NULL);
CREATE TABLE mspp_format (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "mspp_format" VALUES('0006');
CREATE TABLE mspp_heads (
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	version INTEGER, 
	run BIGINT NOT NULL, 
	revision BIGINT NOT NULL, 
	repinned BOOLEAN, 
	PRIMARY KEY (dataset, period)
);
INSERT INTO "mspp_heads" VALUES('register','',2,19,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('sales','2020',2,16,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('sales','2021',1,3,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('quality:raw_returns','2020',NULL,28,4294967341,NULL);
INSERT INTO "mspp_heads" VALUES('linkage:sales.register','2020',NULL,29,4294967344,NULL);
INSERT INTO "mspp_heads" VALUES('linkage:sales.register','2021',NULL,30,4294967344,NULL);
INSERT INTO "mspp_heads" VALUES('quality:raw_returns','2021',NULL,33,4294967349,NULL);
INSERT INTO "mspp_heads" VALUES('total','2020',2,20,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('sales','2022',1,9,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('quality:raw_returns','2022',NULL,34,4294967351,NULL);
INSERT INTO "mspp_heads" VALUES('total','2021',1,11,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('total','2022',1,12,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('linkage:register.sales','',NULL,32,4294967346,NULL);
INSERT INTO "mspp_heads" VALUES('linkage:sales.register','2022',NULL,31,4294967348,NULL);
INSERT INTO "mspp_heads" VALUES('quality:g081_to_remis_aircraft_status_comparison','',NULL,18,4294967333,NULL);
INSERT INTO "mspp_heads" VALUES('levy','2021',3,39,4294967363,NULL);
INSERT INTO "mspp_heads" VALUES('levy','2020',3,38,4294967360,NULL);
INSERT INTO "mspp_heads" VALUES('levy','2022',1,40,4294967362,NULL);
CREATE TABLE mspp_journal (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	event TEXT NOT NULL, 
	run BIGINT, 
	process TEXT, 
	dataset TEXT, 
	period TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_journal" VALUES(1,'2027-01-02 07:35:36.024636','tester','started',1,'load_register',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(2,'2027-01-02 07:35:36.024636','tester','started',2,'load_sales',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(3,'2027-01-02 07:35:36.074874','tester','version',1,'load_register','register','','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(4,'2027-01-02 07:35:36.074874','tester','finished',1,'load_register',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(5,'2027-01-02 07:35:36.074874','tester','version',2,'load_sales','sales','2020','{"version": 1, "rows": 3}');
INSERT INTO "mspp_journal" VALUES(6,'2027-01-02 07:35:36.074874','tester','finished',2,'load_sales',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(7,'2027-01-02 07:35:36.078141','tester','started',3,'load_sales',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(8,'2027-01-02 07:35:36.078141','tester','started',4,'assess Raw returns',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(9,'2027-01-02 07:35:36.078141','tester','started',5,'linkage:sales.register',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(10,'2027-01-02 07:35:36.137052','tester','version',3,'load_sales','sales','2021','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(11,'2027-01-02 07:35:36.137052','tester','finished',3,'load_sales',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(12,'2027-01-02 07:35:36.140069','tester','started',6,'linkage:sales.register',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(13,'2027-01-02 07:35:36.235641','tester','finished',4,'assess Raw returns',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(14,'2027-01-02 07:35:36.235641','tester','defined',NULL,NULL,NULL,'','{"subject": "Raw returns", "version": 1}');
INSERT INTO "mspp_journal" VALUES(15,'2027-01-02 07:35:36.235641','tester','assessed',4,'assess Raw returns','sales','2020','{"subject": "Raw returns", "version": 1, "states": {"accuracy": "normal"}}');
INSERT INTO "mspp_journal" VALUES(16,'2027-01-02 07:35:36.341608','tester','finished',5,'linkage:sales.register',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(17,'2027-01-02 07:35:36.341608','tester','finished',6,'linkage:sales.register',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(18,'2027-01-02 07:35:36.344468','tester','started',7,'add_up',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(19,'2027-01-02 07:35:36.344468','tester','started',8,'assess Raw returns',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(20,'2027-01-02 07:35:36.373680','tester','finished',8,'assess Raw returns',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(21,'2027-01-02 07:35:36.373680','tester','assessed',8,'assess Raw returns','sales','2021','{"subject": "Raw returns", "version": 1, "states": {"accuracy": "critical"}}');
INSERT INTO "mspp_journal" VALUES(22,'2027-01-02 07:35:36.373680','tester','version',7,'add_up','total','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(23,'2027-01-02 07:35:36.373680','tester','finished',7,'add_up',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(24,'2027-01-02 07:35:36.388485','tester','skipped',NULL,NULL,'sales','2022','{"reason": "Not held"}');
INSERT INTO "mspp_journal" VALUES(25,'2027-01-02 07:35:36.392132','tester','started',9,'load_sales',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(26,'2027-01-02 07:35:36.410447','tester','version',9,'load_sales','sales','2022','{"version": 1, "rows": 0}');
INSERT INTO "mspp_journal" VALUES(27,'2027-01-02 07:35:36.410447','tester','finished',9,'load_sales',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(28,'2027-01-02 07:35:36.411744','tester','started',10,'assess Raw returns',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(29,'2027-01-02 07:35:36.412543','tester','finished',10,'assess Raw returns',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(30,'2027-01-02 07:35:36.412543','tester','assessed',10,'assess Raw returns','sales','2022','{"subject": "Raw returns", "version": 1, "states": {}}');
INSERT INTO "mspp_journal" VALUES(31,'2027-01-02 07:35:36.428155','tester','waived',NULL,NULL,'sales','2021','{"subject": "Raw returns", "version": 1, "reason": "Confirmed", "covers": {"": {"accuracy": "critical"}}, "values": {"accuracy": 0.5}}');
INSERT INTO "mspp_journal" VALUES(32,'2027-01-02 07:35:36.434409','tester','started',11,'add_up',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(33,'2027-01-02 07:35:36.434409','tester','started',12,'add_up',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(34,'2027-01-02 07:35:36.465267','tester','version',11,'add_up','total','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(35,'2027-01-02 07:35:36.465267','tester','finished',11,'add_up',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(36,'2027-01-02 07:35:36.465267','tester','version',12,'add_up','total','2022','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(37,'2027-01-02 07:35:36.465267','tester','finished',12,'add_up',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(38,'2027-01-02 07:35:36.466773','tester','started',13,'linkage:sales.register',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(39,'2027-01-02 07:35:36.466773','tester','started',14,'linkage:register.sales',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(40,'2027-01-02 07:35:36.658828','tester','finished',14,'linkage:register.sales',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(41,'2027-01-02 07:35:36.660581','tester','finished',13,'linkage:sales.register',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(42,'2027-01-02 07:35:36.672248','tester','started',15,'flash',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(43,'2027-01-02 07:35:36.673794','tester','status',15,'flash','total','2020','{"version": 1, "status": "acceptance", "before": null, "after": "accepted"}');
INSERT INTO "mspp_journal" VALUES(44,'2027-01-02 07:35:36.673794','tester','finished',15,'flash',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(45,'2027-01-02 07:35:36.673794','tester','released',15,'flash','total','2020','{"release": "flash", "version": 1}');
INSERT INTO "mspp_journal" VALUES(46,'2027-01-02 07:35:36.696518','tester','corrected',NULL,NULL,'sales','2020','{"record": "firm=A", "column": "turnover", "old": "10", "new": "11", "reason": "Checked"}');
INSERT INTO "mspp_journal" VALUES(47,'2027-01-02 07:35:36.702731','tester','started',16,'load_sales',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(48,'2027-01-02 07:35:36.735779','tester','version',16,'load_sales','sales','2020','{"version": 2, "rows": 3}');
INSERT INTO "mspp_journal" VALUES(49,'2027-01-02 07:35:36.735779','tester','finished',16,'load_sales',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(50,'2027-01-02 07:35:36.738129','tester','started',17,'assess Raw returns',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(51,'2027-01-02 07:35:36.749731','tester','finished',17,'assess Raw returns',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(52,'2027-01-02 07:35:36.749731','tester','assessed',17,'assess Raw returns','sales','2020','{"subject": "Raw returns", "version": 2, "states": {"accuracy": "normal"}}');
INSERT INTO "mspp_journal" VALUES(53,'2027-01-02 07:35:36.806473','tester','defined',NULL,NULL,NULL,'','{"subject": "G081 TO REMIS AIRCRAFT STATUS COMPARISON", "version": 1}');
INSERT INTO "mspp_journal" VALUES(54,'2027-01-02 07:35:36.806473','tester','received',NULL,NULL,NULL,'','{"subject": "G081 TO REMIS AIRCRAFT STATUS COMPARISON", "kind": "evaluations", "initiator": "Example profiler"}');
INSERT INTO "mspp_journal" VALUES(55,'2027-01-02 07:35:36.813508','tester','started',18,'assess G081 TO REMIS AIRCRAFT STATUS COMPARISON',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(56,'2027-01-02 07:35:36.815562','tester','finished',18,'assess G081 TO REMIS AIRCRAFT STATUS COMPARISON',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(57,'2027-01-02 07:35:36.815562','tester','assessed',18,'assess G081 TO REMIS AIRCRAFT STATUS COMPARISON',NULL,'','{"subject": "G081 TO REMIS AIRCRAFT STATUS COMPARISON", "version": null, "states": {"precision": "normal", "timeliness": "normal", "accuracy": "warning"}}');
INSERT INTO "mspp_journal" VALUES(58,'2027-01-02 07:35:36.821000','tester','started',19,'load_register',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(59,'2027-01-02 07:35:36.856649','tester','version',19,'load_register','register','','{"version": 2, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(60,'2027-01-02 07:35:36.856649','tester','finished',19,'load_register',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(61,'2027-01-02 07:35:36.857983','tester','started',20,'add_up',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(62,'2027-01-02 07:35:36.857983','tester','started',21,'linkage:sales.register',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(63,'2027-01-02 07:35:36.857983','tester','started',22,'linkage:sales.register',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(64,'2027-01-02 07:35:36.857983','tester','started',23,'linkage:sales.register',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(65,'2027-01-02 07:35:36.857983','tester','started',24,'linkage:register.sales',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(66,'2027-01-02 07:35:36.872438','tester','finished',21,'linkage:sales.register',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(67,'2027-01-02 07:35:36.872438','tester','finished',22,'linkage:sales.register',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(68,'2027-01-02 07:35:36.872438','tester','finished',23,'linkage:sales.register',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(69,'2027-01-02 07:35:36.872438','tester','finished',24,'linkage:register.sales',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(70,'2027-01-02 07:35:36.872438','tester','version',20,'add_up','total','2020','{"version": 2, "rows": 1, "reset": {"acceptance": "accepted"}}');
INSERT INTO "mspp_journal" VALUES(71,'2027-01-02 07:35:36.872438','tester','finished',20,'add_up',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(72,'2027-01-02 09:26:52.744305','tester','renamed',NULL,NULL,'sales','','{"from": "returns"}');
INSERT INTO "mspp_journal" VALUES(73,'2027-01-02 09:26:53.050062','tester','started',25,'charge',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(74,'2027-01-02 09:26:53.050062','tester','started',26,'charge',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(75,'2027-01-02 09:26:56.244795','tester','version',26,'charge','levy','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(76,'2027-01-02 09:26:56.244795','tester','finished',26,'charge',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(77,'2027-01-02 09:26:56.281008','tester','started',27,'charge',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(78,'2027-01-02 09:26:56.315792','tester','version',25,'charge','levy','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(79,'2027-01-02 09:26:56.315792','tester','finished',25,'charge',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(80,'2027-01-02 09:26:56.328893','tester','started',28,'assess Raw returns',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(81,'2027-01-02 09:26:56.586438','tester','version',27,'charge','levy','2022','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(82,'2027-01-02 09:26:56.586438','tester','finished',27,'charge',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(83,'2027-01-02 09:26:56.657005','tester','started',29,'linkage:sales.register',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(84,'2027-01-02 09:26:57.385998','tester','finished',28,'assess Raw returns',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(85,'2027-01-02 09:26:57.385998','tester','defined',NULL,NULL,NULL,'','{"subject": "Raw returns", "version": 2}');
INSERT INTO "mspp_journal" VALUES(86,'2027-01-02 09:26:57.385998','tester','assessed',28,'assess Raw returns','sales','2020','{"subject": "Raw returns", "version": 2, "states": {"accuracy": "normal"}}');
INSERT INTO "mspp_journal" VALUES(87,'2027-01-02 09:26:57.598323','tester','started',30,'linkage:sales.register',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(88,'2027-01-02 09:26:59.174283','tester','finished',29,'linkage:sales.register',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(89,'2027-01-02 09:26:59.174283','tester','finished',30,'linkage:sales.register',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(90,'2027-01-02 09:26:59.213592','tester','started',31,'linkage:sales.register',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(91,'2027-01-02 09:26:59.213592','tester','started',32,'linkage:register.sales',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(92,'2027-01-02 09:27:01.788805','tester','finished',32,'linkage:register.sales',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(93,'2027-01-02 09:27:01.831081','tester','started',33,'assess Raw returns',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(94,'2027-01-02 09:27:01.862789','tester','finished',31,'linkage:sales.register',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(95,'2027-01-02 09:27:02.281732','tester','finished',33,'assess Raw returns',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(96,'2027-01-02 09:27:02.281732','tester','assessed',33,'assess Raw returns','sales','2021','{"subject": "Raw returns", "version": 1, "states": {"accuracy": "critical"}}');
INSERT INTO "mspp_journal" VALUES(97,'2027-01-02 09:27:02.337647','tester','started',34,'assess Raw returns',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(98,'2027-01-02 09:27:02.355748','tester','finished',34,'assess Raw returns',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(99,'2027-01-02 09:27:02.355748','tester','assessed',34,'assess Raw returns','sales','2022','{"subject": "Raw returns", "version": 1, "states": {}}');
INSERT INTO "mspp_journal" VALUES(100,'2027-01-02 09:27:02.700570','tester','started',35,'charge',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(101,'2027-01-02 09:27:02.700570','tester','started',36,'charge',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(102,'2027-01-02 09:27:05.163885','tester','version',36,'charge','levy','2021','{"version": 2, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(103,'2027-01-02 09:27:05.163885','tester','finished',36,'charge',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(104,'2027-01-02 09:27:05.180381','tester','started',37,'charge',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(105,'2027-01-02 09:27:05.405441','tester','finished',37,'charge',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(106,'2027-01-02 09:27:05.492135','tester','version',35,'charge','levy','2020','{"version": 2, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(107,'2027-01-02 09:27:05.492135','tester','finished',35,'charge',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(108,'2027-01-02 09:27:06.122091','tester','pruned',NULL,NULL,'levy','2020','{"version": 1, "files": {"levy/2020.25.1667bd59d197.parquet": "1f96ab1232ab04b7b1b74e8a417b6d84890e600b2bda48648e76f59cc6a1f340"}}');
INSERT INTO "mspp_journal" VALUES(109,'2027-01-02 09:27:06.122112','tester','pruned',NULL,NULL,'levy','2021','{"version": 1, "files": {"levy/2021.26.1667bd59d197.parquet": "b4ebfa6b788477144417eb86728885c57eb7be7d1bc49c5ac0ef13d1a685a3ea"}}');
INSERT INTO "mspp_journal" VALUES(110,'2027-01-02 09:27:06.328045','tester','started',38,'charge',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(111,'2027-01-02 09:27:06.328045','tester','started',39,'charge',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(112,'2027-01-02 09:27:08.651648','tester','version',38,'charge','levy','2020','{"version": 3, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(113,'2027-01-02 09:27:08.651648','tester','finished',38,'charge',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(114,'2027-01-02 09:27:08.656088','tester','started',40,'charge',NULL,'2022','{}');
INSERT INTO "mspp_journal" VALUES(115,'2027-01-02 09:27:08.808093','tester','finished',40,'charge',NULL,'2022','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(116,'2027-01-02 09:27:08.922488','tester','version',39,'charge','levy','2021','{"version": 3, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(117,'2027-01-02 09:27:08.922488','tester','finished',39,'charge',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(118,'2027-01-02 09:27:10.365829','tester','user',NULL,NULL,NULL,'','{"user": "approver", "change": "added", "roles": ["viewer"]}');
INSERT INTO "mspp_journal" VALUES(119,'2027-01-02 09:27:10.418206','tester','user',NULL,NULL,NULL,'','{"user": "approver", "change": "given a token", "label": "default"}');
CREATE TABLE mspp_linkage (
	left_dataset TEXT NOT NULL, 
	right_dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	run BIGINT NOT NULL, 
	computed DATETIME NOT NULL, 
	metrics TEXT NOT NULL, 
	PRIMARY KEY (left_dataset, right_dataset, period)
);
INSERT INTO "mspp_linkage" VALUES('sales','register','2020',29,'2027-01-02 09:26:59.174283','[{"identifier":"firm","left_column":"firm","right_column":"firm","time":"always","breakdowns":[{"stratum":null,"column":null,"values":[null],"support":{"rows":[[3],[2]],"identifiers":[[3],[2]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[36],[31]]}]},{"stratum":"sector","column":"sector","values":["trade","transport"],"support":{"rows":[[2,1],[1,1]],"identifiers":[[2,1],[1,1]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[16,20],[11,20]]}]}]}]');
INSERT INTO "mspp_linkage" VALUES('sales','register','2021',30,'2027-01-02 09:26:59.174283','[{"identifier":"firm","left_column":"firm","right_column":"firm","time":"always","breakdowns":[{"stratum":null,"column":null,"values":[null],"support":{"rows":[[2],[2]],"identifiers":[[2],[2]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[5030],[5030]]}]},{"stratum":"sector","column":"sector","values":["trade","transport"],"support":{"rows":[[1,1],[1,1]],"identifiers":[[1,1],[1,1]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[5000,30],[5000,30]]}]}]}]');
INSERT INTO "mspp_linkage" VALUES('register','sales','',32,'2027-01-02 09:27:01.788805','[{"identifier":"firm","left_column":"firm","right_column":"firm","time":"always","breakdowns":[{"stratum":null,"column":null,"values":[null],"support":{"rows":[[2],[2]],"identifiers":[[2],[2]]},"weights":[]}]}]');
INSERT INTO "mspp_linkage" VALUES('sales','register','2022',31,'2027-01-02 09:27:01.862789','[{"identifier":"firm","left_column":"firm","right_column":"firm","time":"always","breakdowns":[{"stratum":null,"column":null,"values":[null],"support":{"rows":[[0],[0]],"identifiers":[[0],[0]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[0],[0]]}]},{"stratum":"sector","column":"sector","values":[],"support":{"rows":[[],[]],"identifiers":[[],[]]},"weights":[{"measure":"turnover","column":"turnover","aggregates":["sum"],"sum":[[],[]]}]}]}]');
CREATE TABLE mspp_outbox (
	id INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	channel TEXT NOT NULL, 
	recipient TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	body TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	holder TEXT, 
	lease_until DATETIME, 
	error TEXT, 
	delivered DATETIME, 
	PRIMARY KEY (id)
);
CREATE TABLE mspp_recipes (
	digest TEXT NOT NULL, 
	parts TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "mspp_recipes" VALUES('ba0c1c59819c83bcb5cfad65251adcfb','{"the declared columns of register": "{\"firm\": \"text\", \"weight\": \"integer\"}", "the file name of register": "register.csv"}');
INSERT INTO "mspp_recipes" VALUES('39668f810924077b2ad21a474eb51627','{"the declared columns of returns": "{\"firm\": \"text\", \"sector\": \"text\", \"turnover\": \"integer\"}", "the file name of returns": "{period}.csv", "the key of returns": "firm"}');
INSERT INTO "mspp_recipes" VALUES('5aad62cf2c495f64072fceb1826506f7','{"the bands": "{\"accuracy\": {\"\": \"normal 1 to 1, critical 0 to 1\"}}", "the key": "firm", "the list of reads": "returns as returns", "the metrics": "{\"accuracy\": [\"plausible.passed / plausible.total\", null]}", "the names of the rules": "plausible", "the rules": "[[\"plausible\", \"turnover < 1000\", [], false]]", "the samples": "100", "the scopes": "sector"}');
INSERT INTO "mspp_recipes" VALUES('cc17492c8f909ec77c98d9543c7cea18','{"links": "[[\"firm\", [[\"returns\", \"firm\", [\"firm\"]]], [[\"register\", \"firm\", [\"firm\"]]]]]", "measures": "[[\"turnover\", \"turnover\", [\"sum\"]]]", "strata": "[[\"sector\", \"sector\", null]]"}');
INSERT INTO "mspp_recipes" VALUES('5e175f5cf195f845a539541570aebd25','{"the list of reads": "register as register\nreturns as returns", "the query for total": "SELECT sum(turnover * weight) AS value FROM returns JOIN register USING (firm)"}');
INSERT INTO "mspp_recipes" VALUES('a277db52dcfddcdd9ff7fe49a8651742','{"links": "[[\"firm\", [[\"register\", \"firm\", [\"firm\"]]], [[\"returns\", \"firm\", [\"firm\"]]]]]"}');
INSERT INTO "mspp_recipes" VALUES('1e39cd78df842ec64eb3fb810df78bfa','{"what the process sets": "{\"0\": [\"total acceptance=accepted\"]}"}');
INSERT INTO "mspp_recipes" VALUES('376acc5ef2f4832db8bf1a5b3694d287','{"the bands": "{\"precision\": {\"\": \"normal 0.97 to 1, warning 0.93 to 0.96, critical 0 to 0.92\"}, \"timeliness\": {\"\": \"normal 0.8 to 1, warning 0.63 to 0.79, critical 0 to 0.62\"}, \"accuracy\": {\"\": \"normal 0.84 to 1, warning 0.71 to 0.83, critical 0 to 0.70\"}}", "the imported definition": "1 ", "the metrics": "{\"precision\": [\"1 - (Compare_Sum_Status_Hours.failed / Status_Records.total)\", null], \"timeliness\": [\"1 - (Late_Reported_Status.failed / Status_Records.total)\", null], \"accuracy\": [\"1 - ((Valid_Aircrafts.failed * 1.05 + Valid_Tail_Numbers.failed * 1.02 + Valid_Commands.failed\\n        + Valid_Work_Unit_Codes.failed + Valid_Purpose_Codes.failed + Valid_Purpose_Code_Commands.failed\\n        + Valid_Organizations.failed + Valid_Work_Centers.failed + Valid_Status_Start_Stop_Dates.failed)\\n        / Status_Records.total)\", null]}", "the names of the rules": "Status Records\nValid Aircrafts\nValid Tail Numbers\nValid Commands\nValid Work Unit Codes\nValid Purpose Codes\nValid Purpose Code Commands\nValid Organizations\nValid Work Centers\nValid Status Start Stop Dates\nCompare Sum Status Hours\nLate Reported Status", "the rules": "[]", "the samples": "100", "the scopes": "POSSESSING_COMMAND\nPOSSESSING_ORGAN\nEQUIPMENT_DESIGNATOR"}');
INSERT INTO "mspp_recipes" VALUES('ed4b9091d9c8874d25e818ea7390a22a','{"the declared columns of sales": "{\"firm\": \"text\", \"sector\": \"text\", \"turnover\": \"integer\"}", "the file name of sales": "{period}.csv", "the key of sales": "firm"}');
INSERT INTO "mspp_recipes" VALUES('c18133a4e443c7b0db7446106cfda56e','{"the bands": "{\"accuracy\": {\"\": \"normal 1 to 1, critical 0 to 1\"}}", "the key": "firm", "the list of reads": "sales as returns", "the metrics": "{\"accuracy\": [\"plausible.passed / plausible.total\", null]}", "the names of the rules": "plausible", "the rules": "[[\"plausible\", \"turnover < 1000\", [], false]]", "the samples": "100", "the scopes": "sector"}');
INSERT INTO "mspp_recipes" VALUES('ff91444c0850145158afad1ae66ec74a','{"the list of reads": "register as register\nsales as returns", "the query for total": "SELECT sum(turnover * weight) AS value FROM returns JOIN register USING (firm)"}');
INSERT INTO "mspp_recipes" VALUES('94cd9a42c0a8be2fe0845f0db5221b45','{"levy.py": "from pathlib import Path\n\n\ndef charge(ctx):\n    return ctx.read(\"total\") * int(Path(\"rate.txt\").read_text())\n", "rate.txt": "b9a1a3183dd350f0e896d0f4b59c87e7bda8b1ed3a1af76afc86c1cb8f7cbbde", "the function''s name": "levy:charge", "the list of reads": "total as total"}');
INSERT INTO "mspp_recipes" VALUES('873cc8bfeb76dff0ea9a591b2e64b6af','{"the bands": "{\"accuracy\": {\"\": \"normal 1 to 1, critical 0 to 1\"}}", "the key": "firm", "the list of reads": "sales as sales", "the metrics": "{\"accuracy\": [\"plausible.passed / plausible.total\", null]}", "the names of the rules": "plausible", "the rules": "[[\"plausible\", \"turnover < 1000\", [], false]]", "the samples": "100", "the scopes": "sector"}');
INSERT INTO "mspp_recipes" VALUES('76d4670ea96aedc4d0329c82f11cd65f','{"links": "[[\"firm\", [[\"sales\", \"firm\", [\"firm\"]]], [[\"register\", \"firm\", [\"firm\"]]]]]", "measures": "[[\"turnover\", \"turnover\", [\"sum\"]]]", "strata": "[[\"sector\", \"sector\", null]]"}');
INSERT INTO "mspp_recipes" VALUES('1023fdd5ca74baebab2b1ab5a135a2a9','{"links": "[[\"firm\", [[\"register\", \"firm\", [\"firm\"]]], [[\"sales\", \"firm\", [\"firm\"]]]]]"}');
INSERT INTO "mspp_recipes" VALUES('646717aeefd90bf9afb6d55650dba34c','{"levy.py": "from pathlib import Path\n\n\ndef charge(ctx):\n    return ctx.read(\"total\") * int(Path(\"rate.txt\").read_text())\n", "rate.txt": "49124bf4f7f37328738ac34216a60dcd5f58bb198c5c3f6719b6becafb7e7882", "the function''s name": "levy:charge", "the list of reads": "total as total"}');
INSERT INTO "mspp_recipes" VALUES('8572549b4d1e9610db1ef1786c3e3e73','{"levy.py": "from pathlib import Path\n\n\ndef charge(ctx):\n    return ctx.read(\"total\") * int(Path(\"rate.txt\").read_text())\n", "rate.txt": "0051fb8f5c8288b80163ea72ab2f482fc402ca9944b580aa57e694eedfc3ad1c", "the function''s name": "levy:charge", "the list of reads": "total as total"}');
CREATE TABLE mspp_releases (
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	release TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	PRIMARY KEY (dataset, period, release)
);
INSERT INTO "mspp_releases" VALUES('total','2020','flash',1,'2027-01-02 07:35:36.673794','tester');
CREATE TABLE mspp_runs (
	id BIGINT NOT NULL, 
	process TEXT NOT NULL, 
	period TEXT NOT NULL, 
	state TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	origin TEXT, 
	started DATETIME NOT NULL, 
	ended DATETIME, 
	long_term BOOLEAN NOT NULL, 
	holder TEXT, 
	lease_until DATETIME, 
	locks TEXT NOT NULL, 
	rewrites BOOLEAN NOT NULL, 
	on_start TEXT NOT NULL, 
	sources TEXT NOT NULL, 
	recipe TEXT NOT NULL, 
	deliveries TEXT NOT NULL, 
	outputs TEXT, 
	result BIGINT, 
	error TEXT, 
	log TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_runs" VALUES(1,'load_register','','done','tester',NULL,'2027-01-02 07:35:36.024636','2027-01-02 07:35:36.074874',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.024636','[["register", ""]]',1,'[]','[]','ba0c1c59819c83bcb5cfad65251adcfb','{"register": "bb4602671e233eebc95dc0ae1876b39903c3a583e7303be908b5b2d1fe316628"}','[["register", "", 1]]',0,NULL,'07:35:36 Loading register.csv.
07:35:36 register has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(2,'load_sales','2020','done','tester',NULL,'2027-01-02 07:35:36.024636','2027-01-02 07:35:36.074874',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.024636','[["sales", "2020"]]',1,'[]','[]','ed4b9091d9c8874d25e818ea7390a22a','{"sales": "418da63fa3cee99b6dbb1da05995bb11884c530d60c6dd6a13d3dc874f601a18"}','[["sales", "2020", 1]]',0,NULL,'07:35:36 Loading 2020.csv.
07:35:36 returns 2020 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(3,'load_sales','2021','done','tester',NULL,'2027-01-02 07:35:36.078141','2027-01-02 07:35:36.137052',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.078141','[["sales", "2021"]]',1,'[]','[]','ed4b9091d9c8874d25e818ea7390a22a','{"sales": "62abad610616a78fad22bd12d94d220470064e4d499d2468800021f15260cd4c"}','[["sales", "2021", 1]]',0,NULL,'07:35:36 Loading 2021.csv.
07:35:36 returns 2021 has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(4,'assess Raw returns','2020','done','tester',NULL,'2027-01-02 07:35:36.078141','2027-01-02 07:35:36.235641',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.078141','[["quality:raw_returns", "2020"]]',1,'[]','[["sales", "2020", 1]]','c18133a4e443c7b0db7446106cfda56e','{"grades": "[[\"accuracy\", \"\", \"normal\", 1.0]]"}','[]',0,NULL,'07:35:36 accuracy is normal: 1.0.');
INSERT INTO "mspp_runs" VALUES(5,'linkage:sales.register','2020','done','tester',NULL,'2027-01-02 07:35:36.078141','2027-01-02 07:35:36.341608',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.078141','[["linkage:sales.register", "2020"]]',1,'[]','[["sales", "2020", 1], ["register", "", 1]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(6,'linkage:sales.register','2021','done','tester',NULL,'2027-01-02 07:35:36.140069','2027-01-02 07:35:36.341608',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.140069','[["linkage:sales.register", "2021"]]',1,'[]','[["sales", "2021", 1], ["register", "", 1]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(7,'add_up','2020','done','tester',NULL,'2027-01-02 07:35:36.344468','2027-01-02 07:35:36.373680',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.344468','[["total", "2020"]]',1,'[]','[["sales", "2020", 1], ["register", "", 1]]','ff91444c0850145158afad1ae66ec74a','{}','[["total", "2020", 1]]',0,NULL,'07:35:36 total 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(8,'assess Raw returns','2021','done','tester',NULL,'2027-01-02 07:35:36.344468','2027-01-02 07:35:36.373680',0,'{"token": "a3a6311d9100", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.344468','[["quality:raw_returns", "2021"]]',1,'[]','[["sales", "2021", 1]]','c18133a4e443c7b0db7446106cfda56e','{"grades": "[[\"accuracy\", \"\", \"critical\", 0.5]]"}','[]',0,NULL,'07:35:36 accuracy is critical: 0.5.');
INSERT INTO "mspp_runs" VALUES(9,'load_sales','2022','done','tester',NULL,'2027-01-02 07:35:36.392132','2027-01-02 07:35:36.410447',0,'{"token": "e6217563f0f4", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.392132','[["sales", "2022"]]',1,'[]','[]','ed4b9091d9c8874d25e818ea7390a22a','{"absence of sales": "Not held"}','[["sales", "2022", 1]]',0,NULL,'07:35:36 returns 2022 is absent: Not held
07:35:36 returns 2022 has new content: 0 rows.');
INSERT INTO "mspp_runs" VALUES(10,'assess Raw returns','2022','done','tester',NULL,'2027-01-02 07:35:36.411744','2027-01-02 07:35:36.412543',0,'{"token": "e6217563f0f4", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.411744','[["quality:raw_returns", "2022"]]',1,'[]','[["sales", "2022", 1]]','c18133a4e443c7b0db7446106cfda56e','{"grades": "[]"}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(11,'add_up','2021','done','tester',NULL,'2027-01-02 07:35:36.434409','2027-01-02 07:35:36.465267',0,'{"token": "71c29d05adbc", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.434409','[["total", "2021"]]',1,'[]','[["sales", "2021", 1], ["register", "", 1]]','ff91444c0850145158afad1ae66ec74a','{}','[["total", "2021", 1]]',0,NULL,'07:35:36 total 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(12,'add_up','2022','done','tester',NULL,'2027-01-02 07:35:36.434409','2027-01-02 07:35:36.465267',0,'{"token": "71c29d05adbc", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.434409','[["total", "2022"]]',1,'[]','[["sales", "2022", 1], ["register", "", 1]]','ff91444c0850145158afad1ae66ec74a','{}','[["total", "2022", 1]]',0,NULL,'07:35:36 total 2022 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(13,'linkage:sales.register','2022','done','tester',NULL,'2027-01-02 07:35:36.466773','2027-01-02 07:35:36.660581',0,'{"token": "71c29d05adbc", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.466773','[["linkage:sales.register", "2022"]]',1,'[]','[["sales", "2022", 1], ["register", "", 1]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(14,'linkage:register.sales','','done','tester',NULL,'2027-01-02 07:35:36.466773','2027-01-02 07:35:36.658828',0,'{"token": "71c29d05adbc", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.466773','[["linkage:register.sales", ""]]',1,'[]','[["register", "", 1], ["sales", "2020", 1], ["sales", "2021", 1], ["sales", "2022", 1]]','a277db52dcfddcdd9ff7fe49a8651742','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(15,'flash','2020','done','tester',NULL,'2027-01-02 07:35:36.672248','2027-01-02 07:35:36.673794',0,'{"token": "e1e2313521d7", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.672248','[["total", "2020"]]',0,'[]','[]','1e39cd78df842ec64eb3fb810df78bfa','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(16,'load_sales','2020','done','tester',NULL,'2027-01-02 07:35:36.702731','2027-01-02 07:35:36.735779',0,'{"token": "9aaf3efd26ff", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.702731','[["sales", "2020"]]',1,'[]','[]','ed4b9091d9c8874d25e818ea7390a22a','{"sales": "418da63fa3cee99b6dbb1da05995bb11884c530d60c6dd6a13d3dc874f601a18", "corrections of sales": "1", "uncorrected sales": "{\"uncorrected.data/981ea3c40d55df37951201c0eb6ce0e1.parquet\": \"981ea3c40d55df37951201c0eb6ce0e1fd8a7d2bdb735c84167bad52729b0acd\"}"}','[["sales", "2020", 2]]',0,NULL,'07:35:36 Applied the corrections of returns 2020: 1.
07:35:36 returns 2020 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(17,'assess Raw returns','2020','done','tester',NULL,'2027-01-02 07:35:36.738129','2027-01-02 07:35:36.749731',0,'{"token": "9aaf3efd26ff", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.738129','[["quality:raw_returns", "2020"]]',1,'[]','[["sales", "2020", 2]]','c18133a4e443c7b0db7446106cfda56e','{"grades": "[[\"accuracy\", \"\", \"normal\", 1.0]]"}','[]',0,NULL,'07:35:36 accuracy is normal: 1.0.');
INSERT INTO "mspp_runs" VALUES(18,'assess G081 TO REMIS AIRCRAFT STATUS COMPARISON','','done','tester',NULL,'2027-01-02 07:35:36.813508','2027-01-02 07:35:36.815562',0,'{"token": "c25731d5e201", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.813508','[["quality:g081_to_remis_aircraft_status_comparison", ""]]',1,'[]','[]','376acc5ef2f4832db8bf1a5b3694d287','{"the messages": "1", "grades": "[[\"precision\", \"\", \"normal\", 0.98], [\"timeliness\", \"\", \"normal\", 0.9], [\"accuracy\", \"\", \"warning\", 0.8]]"}','[]',0,NULL,'07:35:36 precision is normal: 0.98.
07:35:36 timeliness is normal: 0.9.
07:35:36 accuracy is warning: 0.8.');
INSERT INTO "mspp_runs" VALUES(19,'load_register','','done','tester',NULL,'2027-01-02 07:35:36.821000','2027-01-02 07:35:36.856649',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.821000','[["register", ""]]',1,'[]','[]','ba0c1c59819c83bcb5cfad65251adcfb','{"register": "e0c243c02fe8901a37dd72c69716c1f9cc3421ea315a1d9354b99d2aad5c474b"}','[["register", "", 2]]',0,NULL,'07:35:36 Loading register.csv.
07:35:36 register has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(20,'add_up','2020','done','tester',NULL,'2027-01-02 07:35:36.857983','2027-01-02 07:35:36.872438',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.857983','[["total", "2020"]]',1,'[]','[["sales", "2020", 2], ["register", "", 1]]','ff91444c0850145158afad1ae66ec74a','{}','[["total", "2020", 2]]',0,NULL,'07:35:36 total 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(21,'linkage:sales.register','2020','done','tester',NULL,'2027-01-02 07:35:36.857983','2027-01-02 07:35:36.872438',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.857983','[["linkage:sales.register", "2020"]]',1,'[]','[["sales", "2020", 2], ["register", "", 2]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(22,'linkage:sales.register','2021','done','tester',NULL,'2027-01-02 07:35:36.857983','2027-01-02 07:35:36.872438',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.857983','[["linkage:sales.register", "2021"]]',1,'[]','[["sales", "2021", 1], ["register", "", 2]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(23,'linkage:sales.register','2022','done','tester',NULL,'2027-01-02 07:35:36.857983','2027-01-02 07:35:36.872438',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.857983','[["linkage:sales.register", "2022"]]',1,'[]','[["sales", "2022", 1], ["register", "", 2]]','cc17492c8f909ec77c98d9543c7cea18','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(24,'linkage:register.sales','','done','tester',NULL,'2027-01-02 07:35:36.857983','2027-01-02 07:35:36.872438',0,'{"token": "ee82866879ce", "machine": "host", "pid": 15800}','2027-01-02 07:36:36.857983','[["linkage:register.sales", ""]]',1,'[]','[["register", "", 2], ["sales", "2020", 2], ["sales", "2021", 1], ["sales", "2022", 1]]','a277db52dcfddcdd9ff7fe49a8651742','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(25,'charge','2020','done','tester',NULL,'2027-01-02 09:26:53.050062','2027-01-02 09:26:56.315792',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:53.050062','[["levy", "2020"]]',1,'[]','[["total", "2020", 2]]','94cd9a42c0a8be2fe0845f0db5221b45','{}','[["levy", "2020", 1]]',0,NULL,'09:26:56 levy 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(26,'charge','2021','done','tester',NULL,'2027-01-02 09:26:53.050062','2027-01-02 09:26:56.244795',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:53.050062','[["levy", "2021"]]',1,'[]','[["total", "2021", 1]]','94cd9a42c0a8be2fe0845f0db5221b45','{}','[["levy", "2021", 1]]',0,NULL,'09:26:56 levy 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(27,'charge','2022','done','tester',NULL,'2027-01-02 09:26:56.281008','2027-01-02 09:26:56.586438',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:56.281008','[["levy", "2022"]]',1,'[]','[["total", "2022", 1]]','94cd9a42c0a8be2fe0845f0db5221b45','{}','[["levy", "2022", 1]]',0,NULL,'09:26:56 levy 2022 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(28,'assess Raw returns','2020','done','tester',NULL,'2027-01-02 09:26:56.328893','2027-01-02 09:26:57.385998',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:56.328893','[["quality:raw_returns", "2020"]]',1,'[]','[["sales", "2020", 2]]','873cc8bfeb76dff0ea9a591b2e64b6af','{"grades": "[[\"accuracy\", \"\", \"normal\", 1.0]]"}','[]',0,NULL,'09:26:57 accuracy is normal: 1.0.');
INSERT INTO "mspp_runs" VALUES(29,'linkage:sales.register','2020','done','tester',NULL,'2027-01-02 09:26:56.657005','2027-01-02 09:26:59.174283',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:58.077020','[["linkage:sales.register", "2020"]]',1,'[]','[["sales", "2020", 2], ["register", "", 2]]','76d4670ea96aedc4d0329c82f11cd65f','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(30,'linkage:sales.register','2021','done','tester',NULL,'2027-01-02 09:26:57.598323','2027-01-02 09:26:59.174283',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:58.077020','[["linkage:sales.register", "2021"]]',1,'[]','[["sales", "2021", 1], ["register", "", 2]]','76d4670ea96aedc4d0329c82f11cd65f','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(31,'linkage:sales.register','2022','done','tester',NULL,'2027-01-02 09:26:59.213592','2027-01-02 09:27:01.862789',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:59.213592','[["linkage:sales.register", "2022"]]',1,'[]','[["sales", "2022", 1], ["register", "", 2]]','76d4670ea96aedc4d0329c82f11cd65f','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(32,'linkage:register.sales','','done','tester',NULL,'2027-01-02 09:26:59.213592','2027-01-02 09:27:01.788805',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:27:59.213592','[["linkage:register.sales", ""]]',1,'[]','[["register", "", 2], ["sales", "2020", 2], ["sales", "2021", 1], ["sales", "2022", 1]]','1023fdd5ca74baebab2b1ab5a135a2a9','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(33,'assess Raw returns','2021','done','tester',NULL,'2027-01-02 09:27:01.831081','2027-01-02 09:27:02.281732',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:28:01.831081','[["quality:raw_returns", "2021"]]',1,'[]','[["sales", "2021", 1]]','873cc8bfeb76dff0ea9a591b2e64b6af','{"grades": "[[\"accuracy\", \"\", \"critical\", 0.5]]"}','[]',0,NULL,'09:27:02 accuracy is critical: 0.5.');
INSERT INTO "mspp_runs" VALUES(34,'assess Raw returns','2022','done','tester',NULL,'2027-01-02 09:27:02.337647','2027-01-02 09:27:02.355748',0,'{"token": "1667bd59d197", "machine": "host", "pid": 26613}','2027-01-02 09:28:02.337647','[["quality:raw_returns", "2022"]]',1,'[]','[["sales", "2022", 1]]','873cc8bfeb76dff0ea9a591b2e64b6af','{"grades": "[]"}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(35,'charge','2020','done','tester',NULL,'2027-01-02 09:27:02.700570','2027-01-02 09:27:05.492135',0,'{"token": "77acd3098bdb", "machine": "host", "pid": 26613}','2027-01-02 09:28:02.700570','[["levy", "2020"]]',1,'[]','[["total", "2020", 2]]','646717aeefd90bf9afb6d55650dba34c','{}','[["levy", "2020", 2]]',0,NULL,'09:27:05 levy 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(36,'charge','2021','done','tester',NULL,'2027-01-02 09:27:02.700570','2027-01-02 09:27:05.163885',0,'{"token": "77acd3098bdb", "machine": "host", "pid": 26613}','2027-01-02 09:28:02.700570','[["levy", "2021"]]',1,'[]','[["total", "2021", 1]]','646717aeefd90bf9afb6d55650dba34c','{}','[["levy", "2021", 2]]',0,NULL,'09:27:05 levy 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(37,'charge','2022','done','tester',NULL,'2027-01-02 09:27:05.180381','2027-01-02 09:27:05.405441',0,'{"token": "77acd3098bdb", "machine": "host", "pid": 26613}','2027-01-02 09:28:05.180381','[["levy", "2022"]]',1,'[]','[["total", "2022", 1]]','646717aeefd90bf9afb6d55650dba34c','{}','[["levy", "2022", 1]]',0,NULL,'09:27:05 levy 2022 is unchanged, so version 1 stays.');
INSERT INTO "mspp_runs" VALUES(38,'charge','2020','done','tester',NULL,'2027-01-02 09:27:06.328045','2027-01-02 09:27:08.651648',0,'{"token": "8922f10f34be", "machine": "host", "pid": 26613}','2027-01-02 09:28:06.328045','[["levy", "2020"]]',1,'[]','[["total", "2020", 2]]','8572549b4d1e9610db1ef1786c3e3e73','{}','[["levy", "2020", 3]]',0,NULL,'09:27:08 levy 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(39,'charge','2021','done','tester',NULL,'2027-01-02 09:27:06.328045','2027-01-02 09:27:08.922488',0,'{"token": "8922f10f34be", "machine": "host", "pid": 26613}','2027-01-02 09:28:06.328045','[["levy", "2021"]]',1,'[]','[["total", "2021", 1]]','8572549b4d1e9610db1ef1786c3e3e73','{}','[["levy", "2021", 3]]',0,NULL,'09:27:08 levy 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(40,'charge','2022','done','tester',NULL,'2027-01-02 09:27:08.656088','2027-01-02 09:27:08.808093',0,'{"token": "8922f10f34be", "machine": "host", "pid": 26613}','2027-01-02 09:28:08.656088','[["levy", "2022"]]',1,'[]','[["total", "2022", 1]]','8572549b4d1e9610db1ef1786c3e3e73','{}','[["levy", "2022", 1]]',0,NULL,'09:27:08 levy 2022 is unchanged, so version 1 stays.');
CREATE TABLE mspp_skips (
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (dataset, period)
);
INSERT INTO "mspp_skips" VALUES('sales','2022','Not held');
CREATE TABLE mspp_state (
	identity TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	last_run BIGINT NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "mspp_state" VALUES('6d123c55c01943bc9b90d6d528c5e402',4294967365,40);
CREATE TABLE mspp_subjects (
	subject TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	entry TEXT, 
	created DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	initiator TEXT, 
	time DATETIME, 
	PRIMARY KEY (subject, version)
);
INSERT INTO "mspp_subjects" VALUES('raw_returns',1,'Raw returns','{"reads": ["sales as returns"], "scopes": ["sector"], "rules": {"plausible": {"sql": "turnover < 1000"}}, "dimensions": {"accuracy": {"metric": "plausible.passed / plausible.total", "assess": {"normal": [["1", "1"]], "critical": [["0", "1"]]}, "actions": [{"end": "critical", "type": "alert"}]}}}','2027-01-02 07:35:36.235641','tester',NULL,NULL);
INSERT INTO "mspp_subjects" VALUES('g081_to_remis_aircraft_status_comparison',1,'G081 TO REMIS AIRCRAFT STATUS COMPARISON','{"description":"Whether the aircraft statuses that G081 sends agree with those that REMIS keeps.","categories":["Maintenance"],"scopes":["POSSESSING_COMMAND","POSSESSING_ORGAN","EQUIPMENT_DESIGNATOR"],"items":{"G081 Status Transactions":{"description":"The daily file of status changes from the field.","elements":[{"datasource":"G081","database":"cams_fm_ar","table":"v_afks_remis_8018","column":"SERIAL_NUMBER"},{"datasource":"G081","database":"cams_fm_ar","table":"v_afks_remis_8018","column":"EQUIPMENT_DESIGNATOR"}]},"REMIS Asset type":{"description":"The register in which each aircraft is looked up.","elements":[{"datasource":"REMIS","database":"remis_ev","table":"asset_type","column":"equip_desig_ID"},{"datasource":"REMIS","database":"remis_ev","table":"asset_type","column":"type_equip_ID"}]}},"rules":{"Status Records":{"english":"Every status record that G081 sent. Its total is the denominator of each metric."},"Valid Aircrafts":{"english":"REMIS knows the equipment designator."},"Valid Tail Numbers":{"english":"REMIS knows the serial number."},"Valid Commands":{"english":"REMIS knows the possessing command."},"Valid Work Unit Codes":{"english":"The work unit code exists for this type of aircraft."},"Valid Purpose Codes":{"english":"REMIS knows the possession purpose code."},"Valid Purpose Code Commands":{"english":"The possessing command may use the purpose code."},"Valid Organizations":{"english":"REMIS knows the possessing organization."},"Valid Work Centers":{"english":"The work center belongs to the organization."},"Valid Status Start Stop Dates":{"english":"The status does not stop before it starts."},"Compare Sum Status Hours":{"english":"Both systems hold the same hours for the aircraft and day."},"Late Reported Status":{"english":"The status reached REMIS within a day of its start."}},"dimensions":{"precision":{"metric":"1 - (Compare_Sum_Status_Hours.failed / Status_Records.total)","assess":{"normal":[["0.97","1"]],"warning":[["0.93","0.96"]],"critical":[["0","0.92"]]},"actions":[{"end":"critical","type":"email","params":{"email_address":"steward@example.org","subject":"Aircraft status: precision is critical","body":"G081 and REMIS disagree on the status hours of too many aircraft."}}]},"timeliness":{"metric":"1 - (Late_Reported_Status.failed / Status_Records.total)","assess":{"normal":[["0.8","1"]],"warning":[["0.63","0.79"]],"critical":[["0","0.62"]]},"actions":[{"start":"normal","end":"warning","type":"alert","params":{"title":"Aircraft statuses are arriving late","message":"Timeliness was normal and is now at warning.","urgent":"Y"}}]},"accuracy":{"metric":"1 - ((Valid_Aircrafts.failed * 1.05 + Valid_Tail_Numbers.failed * 1.02 + Valid_Commands.failed\n        + Valid_Work_Unit_Codes.failed + Valid_Purpose_Codes.failed + Valid_Purpose_Code_Commands.failed\n        + Valid_Organizations.failed + Valid_Work_Centers.failed + Valid_Status_Start_Stop_Dates.failed)\n        / Status_Records.total)","assess":{"normal":[["0.84","1"]],"warning":[["0.71","0.83"]],"critical":[["0","0.70"]]},"actions":[{"start":"warning","end":"critical","type":"report","params":{"report_name":"G081/REMIS Status Detail","report_type":"Cognos ReportNet","environment":"production","schedule_time":"now()"}}]}}}','2027-01-02 07:35:36.806473','tester','Maintenance data panel','2009-01-02 14:00:00.000000');
INSERT INTO "mspp_subjects" VALUES('raw_returns',2,'Raw returns','{"reads":["sales"],"scopes":["sector"],"rules":{"plausible":{"sql":"turnover < 1000"}},"dimensions":{"accuracy":{"metric":"plausible.passed / plausible.total","assess":{"normal":[["1","1"]],"critical":[["0","1"]]},"actions":[{"end":"critical","type":"alert"}]}}}','2027-01-02 09:26:57.385998','tester',NULL,NULL);
CREATE TABLE mspp_submissions (
	id INTEGER NOT NULL, 
	subject TEXT NOT NULL, 
	period TEXT NOT NULL, 
	dataset TEXT, 
	version INTEGER, 
	kind TEXT NOT NULL, 
	change TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	initiator TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	content TEXT NOT NULL, 
	retired BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "mspp_submissions" VALUES(1,'g081_to_remis_aircraft_status_comparison','',NULL,NULL,'evaluations','create','2009-01-05 01:00:00.000000','Example profiler','d9ba2ea560688e74023c0dd79d4321b98fe59929014dc93b7dff60cfa222fa61','{"totals": {"Status Records": [1000, 0], "Valid Aircrafts": [1000, 20], "Valid Tail Numbers": [1000, 50], "Valid Commands": [1000, 0], "Valid Work Unit Codes": [1000, 60], "Valid Purpose Codes": [1000, 0], "Valid Purpose Code Commands": [1000, 0], "Valid Organizations": [1000, 22], "Valid Work Centers": [1000, 46], "Valid Status Start Stop Dates": [1000, 0], "Compare Sum Status Hours": [1000, 20], "Late Reported Status": [1000, 100]}, "files": {}, "digest": "", "time": null}',0);
CREATE TABLE mspp_tokens (
	digest TEXT NOT NULL, 
	user TEXT NOT NULL, 
	label TEXT, 
	created DATETIME NOT NULL, 
	expires DATETIME, 
	PRIMARY KEY (digest)
);
INSERT INTO "mspp_tokens" VALUES('a85e1b5c951e61467c1f0ceee41abab31eff82543497932bb34b0d98808ae658','approver','default','2027-01-02 09:27:10.418503',NULL);
CREATE TABLE mspp_users (
	name TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	password TEXT, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "mspp_users" VALUES('approver','["viewer"]','$argon2id$v=19$m=65536,t=3,p=4$NtR9betQctAFZDGYQVKErw$LAEyC6/5gbRd/s5nlsm44A1fE2buMlQzuBQpRSckiKw','2027-01-02 09:27:10.365356');
CREATE TABLE mspp_versions (
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	run BIGINT NOT NULL, 
	rows BIGINT NOT NULL, 
	files TEXT NOT NULL, 
	statuses TEXT NOT NULL, 
	PRIMARY KEY (dataset, period, version)
);
INSERT INTO "mspp_versions" VALUES('register','',1,1,2,'{"register/all.1.a3a6311d9100.parquet": "9664c5082139ee0a04b2a3e6cea1c5bd1c30f7bf60a5681f070a204ff007da84"}','{}');
INSERT INTO "mspp_versions" VALUES('sales','2020',1,2,3,'{"returns/2020.2.a3a6311d9100.parquet": "981ea3c40d55df37951201c0eb6ce0e1fd8a7d2bdb735c84167bad52729b0acd"}','{}');
INSERT INTO "mspp_versions" VALUES('sales','2021',1,3,2,'{"returns/2021.3.a3a6311d9100.parquet": "cfc0e896015fcf3c281307509a5949a217a102f479eef7bf0992dd0f5819c3a8"}','{"waiver of raw_returns": "{\"by\": \"tester\", \"reason\": \"Confirmed\", \"covers\": {\"\": {\"accuracy\": \"critical\"}}, \"values\": {\"accuracy\": 0.5}}"}');
INSERT INTO "mspp_versions" VALUES('total','2020',1,7,1,'{"total/2020.7.a3a6311d9100.parquet": "7e900e39874e350835af5a4e277663ad9d8dd9515698100eda2f90f3794b02d0"}','{"acceptance": "accepted"}');
INSERT INTO "mspp_versions" VALUES('sales','2022',1,9,0,'{"returns/2022.9.e6217563f0f4.parquet": "bc0325a3746001436f0322424613662484a9e24340362adb04b5aa60fc68b5ef"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2021',1,11,1,'{"total/2021.11.71c29d05adbc.parquet": "32e99fca140a55aaaaeec9260cbe789b43af9013c503a3250c14473bfa9e9352"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2022',1,12,1,'{"total/2022.12.71c29d05adbc.parquet": "eda028db38d674916ff8e293ddfec5c0cd2e3557264c094db9094c381650f4ec"}','{}');
INSERT INTO "mspp_versions" VALUES('sales','2020',2,16,3,'{"returns/2020.16.9aaf3efd26ff.parquet": "474e49b42299550d5fcda578790b5812100bfbdf5282e77c57f73dbc7bec44f9"}','{}');
INSERT INTO "mspp_versions" VALUES('register','',2,19,2,'{"register/all.19.ee82866879ce.parquet": "b8ad1b5a5fba3146a87eef04b3279582e94438afeb5f77da1bb2d841d2f092a5"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2020',2,20,1,'{"total/2020.20.ee82866879ce.parquet": "7b2b2fae702dd13ffcdfa8aa5f362cab5d983e672f8c57fd56ce6fbc58671355"}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2021',1,26,1,'{}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2020',1,25,1,'{}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2022',1,27,1,'{"levy/2022.27.1667bd59d197.parquet": "eda028db38d674916ff8e293ddfec5c0cd2e3557264c094db9094c381650f4ec"}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2021',2,36,1,'{"levy/2021.36.77acd3098bdb.parquet": "341cefeb2d0754bed04148755d883c710a9247436cf34221cb46f58c5455c970"}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2020',2,35,1,'{"levy/2020.35.77acd3098bdb.parquet": "512e4152104812734b1781575794e0e24d6a84f9fa6de7cce8d4dca2695a87cf"}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2020',3,38,1,'{"levy/2020.38.8922f10f34be.parquet": "24bf58317db64b65b494514b685b98a0beef97f9a9bd455feb60002c6f082456"}','{}');
INSERT INTO "mspp_versions" VALUES('levy','2021',3,39,1,'{"levy/2021.39.8922f10f34be.parquet": "2702cec7471599ffa45bae9f9788f0d175af4b9746b70f175d4a860d06175a11"}','{}');
CREATE TABLE mspp_workflow_files (
	workflow TEXT NOT NULL, 
	relation TEXT NOT NULL, 
	path TEXT NOT NULL, 
	checksum TEXT NOT NULL, 
	rows BIGINT NOT NULL, 
	PRIMARY KEY (workflow, relation, path)
);
INSERT INTO "mspp_workflow_files" VALUES('visits','events','events.visits/5eea628670dedd5e024d5c90f0140d5e.parquet','5eea628670dedd5e024d5c90f0140d5e8e5d000a35945c9da8b314907fee8aa5',3);
INSERT INTO "mspp_workflow_files" VALUES('visits','variants','events.visits/1ba95e6540744202746b530596d92461.parquet','1ba95e6540744202746b530596d924619a4f6e212cda25543206664b4e8b7b44',2);
INSERT INTO "mspp_workflow_files" VALUES('visits','names.instance','events.visits/a455c6e1e29378b3460db218a6fbb4a2.parquet','a455c6e1e29378b3460db218a6fbb4a2ebfe22081d543073f97f68e6f50fe5e8',2);
INSERT INTO "mspp_workflow_files" VALUES('visits','names.lifecycle','events.visits/febc7cb36ecdbe8e50d086b77aa650b8.parquet','febc7cb36ecdbe8e50d086b77aa650b80a73b6aa3811bb5d6cb045c4155609be',1);
INSERT INTO "mspp_workflow_files" VALUES('visits','instances','events.visits/af4fadf3fcb4e04faaf02169107c4ca5.parquet','af4fadf3fcb4e04faaf02169107c4ca530122c68fdcdf722664d2acaaad12988',2);
INSERT INTO "mspp_workflow_files" VALUES('visits','names.task','events.visits/a53eee7ed3ebefc7c2a45cc63d19a9cb.parquet','a53eee7ed3ebefc7c2a45cc63d19a9cb43ea7966c0076e90b0c281808c686ac5',2);
INSERT INTO "mspp_workflow_files" VALUES('visits','executions','events.visits/7ae57ed4acb48ce6bef5d5bd4c27da24.parquet','7ae57ed4acb48ce6bef5d5bd4c27da24b8b06ef8432de04e95d0ae1293df3fc5',3);
CREATE TABLE mspp_workflow_offsets (
	workflow TEXT NOT NULL, 
	name TEXT NOT NULL, 
	position TEXT NOT NULL, 
	PRIMARY KEY (workflow, name)
);
CREATE TABLE mspp_workflows (
	name TEXT NOT NULL, 
	"key" INTEGER NOT NULL, 
	batch BIGINT NOT NULL, 
	loaded DATETIME, 
	state TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "mspp_workflows" VALUES('visits',1,2,'2027-01-02 07:35:36.957402','{"arrivals": 3, "definition": "log {\"instance\": \"firm\", \"task\": \"step\", \"time\": \"at\"}", "times": {"": ["UTC", null]}, "postings": 1, "totals": {"edge 1 2 count": 1, "edge 1 2 microseconds": 7200000000, "edge 1 2 timed": 1, "events": 3, "instances": 2, "microseconds": 7200000000, "task 1 completed": 2, "task 1 executions": 2, "task 2 completed": 1, "task 2 executions": 1, "variants": 2}, "tasks": {"1": "call", "2": "visit"}}');
CREATE INDEX mspp_runs_by_process ON mspp_runs (process, period);
CREATE INDEX mspp_runs_by_state ON mspp_runs (state);
CREATE INDEX mspp_heads_by_revision ON mspp_heads (revision);
CREATE INDEX mspp_journal_by_run ON mspp_journal (run);
CREATE INDEX mspp_journal_by_dataset ON mspp_journal (dataset, period);
CREATE INDEX mspp_outbox_by_delivered ON mspp_outbox (delivered);
CREATE INDEX mspp_submissions_by_subject ON mspp_submissions (subject, period);
CREATE INDEX mspp_assessments_by_failure ON mspp_assessments (failure);
CREATE INDEX mspp_assessments_by_subject ON mspp_assessments (subject, period);
CREATE INDEX mspp_corrections_by_dataset ON mspp_corrections (dataset, period);
COMMIT;
