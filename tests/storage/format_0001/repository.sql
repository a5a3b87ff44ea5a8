BEGIN TRANSACTION;
CREATE TABLE mspp_format (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "mspp_format" VALUES('0001');
CREATE TABLE mspp_heads (
	dataset TEXT NOT NULL, 
	period TEXT NOT NULL, 
	version INTEGER, 
	run BIGINT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (dataset, period)
);
INSERT INTO "mspp_heads" VALUES('flow','2021',2,12,21);
INSERT INTO "mspp_heads" VALUES('flow','2020',2,11,20);
INSERT INTO "mspp_heads" VALUES('prices','2021',1,4,4);
INSERT INTO "mspp_heads" VALUES('prices','2020',1,3,4);
INSERT INTO "mspp_heads" VALUES('process:check','2020',NULL,13,20);
INSERT INTO "mspp_heads" VALUES('total','2021',2,14,18);
INSERT INTO "mspp_heads" VALUES('total','2020',1,8,9);
INSERT INTO "mspp_heads" VALUES('process:check','2021',NULL,15,21);
INSERT INTO "mspp_heads" VALUES('survey','',1,10,12);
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
INSERT INTO "mspp_journal" VALUES(1,'2027-01-02 00:49:29.042672','tester','started',1,'load_flow',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(2,'2027-01-02 00:49:29.042672','tester','started',2,'load_flow',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(3,'2027-01-02 00:49:29.095167','tester','version',2,'load_flow','flow','2021','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(4,'2027-01-02 00:49:29.095167','tester','finished',2,'load_flow',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(5,'2027-01-02 00:49:29.095167','tester','version',1,'load_flow','flow','2020','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(6,'2027-01-02 00:49:29.095167','tester','finished',1,'load_flow',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(7,'2027-01-02 00:49:29.097605','tester','started',3,'load_prices',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(8,'2027-01-02 00:49:29.097605','tester','started',4,'load_prices',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(9,'2027-01-02 00:49:29.097605','tester','started',5,'check',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(10,'2027-01-02 00:49:29.097605','tester','started',6,'check',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(11,'2027-01-02 00:49:29.149768','tester','version',4,'load_prices','prices','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(12,'2027-01-02 00:49:29.149768','tester','finished',4,'load_prices',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(13,'2027-01-02 00:49:29.149768','tester','version',3,'load_prices','prices','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(14,'2027-01-02 00:49:29.149768','tester','finished',3,'load_prices',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(15,'2027-01-02 00:49:29.154038','tester','started',7,'add_up',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(16,'2027-01-02 00:49:29.154038','tester','started',8,'add_up',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(17,'2027-01-02 00:49:29.765726','tester','status',6,'check','flow','2020','{"version": 1, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(18,'2027-01-02 00:49:29.765726','tester','finished',6,'check',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(19,'2027-01-02 00:49:29.827483','tester','version',7,'add_up','total','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(20,'2027-01-02 00:49:29.827483','tester','finished',7,'add_up',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(21,'2027-01-02 00:49:29.827483','tester','version',8,'add_up','total','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(22,'2027-01-02 00:49:29.827483','tester','finished',8,'add_up',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(23,'2027-01-02 00:49:29.827483','tester','status',5,'check','flow','2021','{"version": 1, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(24,'2027-01-02 00:49:29.827483','tester','finished',5,'check',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(25,'2027-01-02 00:49:29.862230','tester','started',9,'archive',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(26,'2027-01-02 00:49:29.865566','tester','status',9,'archive','total','2020','{"version": 1, "status": "acceptance", "before": null, "after": "archival"}');
INSERT INTO "mspp_journal" VALUES(27,'2027-01-02 00:49:29.865566','tester','finished',9,'archive',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(28,'2027-01-02 00:49:29.867994','tester','started',10,'collect',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(29,'2027-01-02 00:49:29.897790','tester','version',10,'collect','survey','','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(30,'2027-01-02 00:49:29.897790','tester','finished',10,'collect',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(31,'2027-01-02 00:49:29.907693','tester','started',11,'load_flow',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(32,'2027-01-02 00:49:29.907693','tester','started',12,'load_flow',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(33,'2027-01-02 00:49:29.968795','tester','version',11,'load_flow','flow','2020','{"version": 2, "rows": 3, "reset": {"checked": "good"}}');
INSERT INTO "mspp_journal" VALUES(34,'2027-01-02 00:49:29.968795','tester','finished',11,'load_flow',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(35,'2027-01-02 00:49:29.970300','tester','started',13,'check',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(36,'2027-01-02 00:49:29.993999','tester','version',12,'load_flow','flow','2021','{"version": 2, "rows": 3, "reset": {"checked": "good"}}');
INSERT INTO "mspp_journal" VALUES(37,'2027-01-02 00:49:29.993999','tester','finished',12,'load_flow',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(38,'2027-01-02 00:49:30.001660','tester','started',14,'add_up',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(39,'2027-01-02 00:49:30.068441','tester','version',14,'add_up','total','2021','{"version": 2, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(40,'2027-01-02 00:49:30.068441','tester','finished',14,'add_up',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(41,'2027-01-02 00:49:30.069899','tester','started',15,'check',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(42,'2027-01-02 00:49:30.655584','tester','status',13,'check','flow','2020','{"version": 2, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(43,'2027-01-02 00:49:30.655584','tester','finished',13,'check',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(44,'2027-01-02 00:49:30.673792','tester','status',15,'check','flow','2021','{"version": 2, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(45,'2027-01-02 00:49:30.673792','tester','finished',15,'check',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(46,'2027-01-02 00:49:30.703724','tester','started',16,'collect',NULL,'','{}');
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
INSERT INTO "mspp_outbox" VALUES(1,'2027-01-02 00:49:29.827483','mail','team@example.org','[stored] add_up 2021 finished','add_up 2021 finished.

Started: 2027-01-02 00:49:29 UTC, by tester
Ended: 2027-01-02 00:49:29 UTC
Result value: 0
total 2021: new version 1, rows: 1

For the log: mspp log add_up -p 2021',0,NULL,NULL,NULL,NULL);
INSERT INTO "mspp_outbox" VALUES(2,'2027-01-02 00:49:29.827483','mail','team@example.org','[stored] add_up 2020 finished','add_up 2020 finished.

Started: 2027-01-02 00:49:29 UTC, by tester
Ended: 2027-01-02 00:49:29 UTC
Result value: 0
total 2020: new version 1, rows: 1

For the log: mspp log add_up -p 2020',0,NULL,NULL,NULL,NULL);
INSERT INTO "mspp_outbox" VALUES(3,'2027-01-02 00:49:30.068441','mail','team@example.org','[stored] add_up 2021 finished','add_up 2021 finished.

Started: 2027-01-02 00:49:30 UTC, by tester
Ended: 2027-01-02 00:49:30 UTC
Result value: 0
total 2021: new version 2, rows: 1

For the log: mspp log add_up -p 2021',0,NULL,NULL,NULL,NULL);
CREATE TABLE mspp_recipes (
	digest TEXT NOT NULL, 
	parts TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "mspp_recipes" VALUES('6ec91b0f80c4ef61dec90cc312444b5d','{"the declared columns of flow": "{\"n\": \"integer\", \"region\": \"text\"}", "the file name of flow": "in/{period}_*.csv", "the key of flow": "region", "the read options of flow": "{\"missing\": [\"NA\"]}"}');
INSERT INTO "mspp_recipes" VALUES('87b42c271a975ee3bb8d4d52071bd6c4','{"checks.py": "def check(ctx):\n    ctx.log(\"checked\")\n", "the function''s name": "checks:check", "the list of reads": "flow as flow", "what the process sets": "{\"0\": [\"flow checked=good\"]}"}');
INSERT INTO "mspp_recipes" VALUES('d419d460f132ad7122e3059a0682e0ca','{"the file name of prices": "prices.csv", "the source of prices": "{\"period_column\": \"year\"}"}');
INSERT INTO "mspp_recipes" VALUES('e03e4dab9850b58e051e8418616430c1','{"the list of reads": "flow as flow\nprices as prices", "the query for total": "SELECT ''2020'' AS year, sum(n * price) AS value FROM flow, prices"}');
INSERT INTO "mspp_recipes" VALUES('9ebac6bba21c33d3653e69b1d9d08335','{"the list of reads": "flow as flow\nprices as prices", "the query for total": "SELECT ''2021'' AS year, sum(n * price) AS value FROM flow, prices"}');
INSERT INTO "mspp_recipes" VALUES('7f61c12a163ba6fd1d8266a5db8602d4','{"what the process sets": "{\"0\": [\"total acceptance=archival\"]}"}');
INSERT INTO "mspp_recipes" VALUES('3de03206ee0512bc2d9cd31ee77a95c0','{"the file name of survey": "survey.csv"}');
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
INSERT INTO "mspp_runs" VALUES(1,'load_flow','2020','done','tester',NULL,'2027-01-02 00:49:29.042672','2027-01-02 00:49:29.095167',0,NULL,'2027-01-02 00:50:29.042672','[["flow", "2020"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "73012113defa47a1818bf249677421ef8aac1edb2a75232bf0a56158c6ccbf8b", "in/2020_*.csv<in/2020_a.csv": "0edf6f1f052231690315bc53cfec248908f0b012adb247b278b78feafc1c6601"}','[["flow", "2020", 1]]',0,NULL,'00:49:29 Loading in/2020_a.csv.
00:49:29 flow 2020 has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(2,'load_flow','2021','done','tester',NULL,'2027-01-02 00:49:29.042672','2027-01-02 00:49:29.095167',0,NULL,'2027-01-02 00:50:29.042672','[["flow", "2021"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "d2e652980193a7ab91f79012494cd9580f345ecca48818750d325d9e4dd0d834", "in/2021_*.csv<in/2021_a.csv": "0edf6f1f052231690315bc53cfec248908f0b012adb247b278b78feafc1c6601"}','[["flow", "2021", 1]]',0,NULL,'00:49:29 Loading in/2021_a.csv.
00:49:29 flow 2021 has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(3,'load_prices','2020','done','tester',NULL,'2027-01-02 00:49:29.097605','2027-01-02 00:49:29.149768',0,NULL,'2027-01-02 00:50:29.097605','[["prices", "2020"]]',1,'[]','[]','d419d460f132ad7122e3059a0682e0ca','{"prices": "c6f075b7b6f4d7c0195a9dcff207d9ffcdcf14b585c612d872603a138438ae01"}','[["prices", "2020", 1]]',0,NULL,'00:49:29 Loading 2020 from prices.csv.
00:49:29 prices 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(4,'load_prices','2021','done','tester',NULL,'2027-01-02 00:49:29.097605','2027-01-02 00:49:29.149768',0,NULL,'2027-01-02 00:50:29.097605','[["prices", "2021"]]',1,'[]','[]','d419d460f132ad7122e3059a0682e0ca','{"prices": "7d46e4eeeb5bb8daaa86108c3b964731fa67bb5737cbbf21a08537aca5317729"}','[["prices", "2021", 1]]',0,NULL,'00:49:29 Loading 2021 from prices.csv.
00:49:29 prices 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(5,'check','2021','done','tester',NULL,'2027-01-02 00:49:29.097605','2027-01-02 00:49:29.827483',0,NULL,'2027-01-02 00:50:29.097605','[["process:check", "2021"]]',1,'[]','[["flow", "2021", 1]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:49:29 checked');
INSERT INTO "mspp_runs" VALUES(6,'check','2020','done','tester',NULL,'2027-01-02 00:49:29.097605','2027-01-02 00:49:29.765726',0,NULL,'2027-01-02 00:50:29.097605','[["process:check", "2020"]]',1,'[]','[["flow", "2020", 1]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:49:29 checked');
INSERT INTO "mspp_runs" VALUES(7,'add_up','2021','done','tester',NULL,'2027-01-02 00:49:29.154038','2027-01-02 00:49:29.827483',0,NULL,'2027-01-02 00:50:29.154038','[["total", "2021"]]',1,'[]','[["flow", "2021", 1], ["prices", "2021", 1]]','9ebac6bba21c33d3653e69b1d9d08335','{}','[["total", "2021", 1]]',0,NULL,'00:49:29 total 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(8,'add_up','2020','done','tester',NULL,'2027-01-02 00:49:29.154038','2027-01-02 00:49:29.827483',0,NULL,'2027-01-02 00:50:29.154038','[["total", "2020"]]',1,'[]','[["flow", "2020", 1], ["prices", "2020", 1]]','e03e4dab9850b58e051e8418616430c1','{}','[["total", "2020", 1]]',0,NULL,'00:49:29 total 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(9,'archive','2020','done','tester',NULL,'2027-01-02 00:49:29.862230','2027-01-02 00:49:29.865566',0,NULL,'2027-01-02 00:50:29.862230','[["total", "2020"]]',0,'[]','[]','7f61c12a163ba6fd1d8266a5db8602d4','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(10,'collect','','done','tester',NULL,'2027-01-02 00:49:29.867994','2027-01-02 00:49:29.897790',1,NULL,'2027-01-02 00:50:29.870191','[["survey", ""]]',1,'[]','[]','3de03206ee0512bc2d9cd31ee77a95c0','{"survey": "c8273fb75f137bf3ab9ea461e62689cd002e69c7d4f4d25c891dc6c9bcdfc033"}','[["survey", "", 1]]',0,NULL,'00:49:29 Loading survey.csv.
00:49:29 survey has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(11,'load_flow','2020','done','tester',NULL,'2027-01-02 00:49:29.907693','2027-01-02 00:49:29.968795',0,NULL,'2027-01-02 00:50:29.907693','[["flow", "2020"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "a07114a64b9bb8cd635a685b50ae7ab7f178f7a2ce60f4c27db95f4d2cd4295d", "in/2020_*.csv<in/2020_a.csv": "0edf6f1f052231690315bc53cfec248908f0b012adb247b278b78feafc1c6601", "in/2020_*.csv<in/2020_b.csv": "77a90e62ec9e687674bc53adaa3cfe603d8fa5b35cfa49b5e16f9a8702e257e1"}','[["flow", "2020", 2]]',0,NULL,'00:49:29 Loading in/2020_a.csv and 1 more.
00:49:29 flow 2020 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(12,'load_flow','2021','done','tester',NULL,'2027-01-02 00:49:29.907693','2027-01-02 00:49:29.993999',0,NULL,'2027-01-02 00:50:29.907693','[["flow", "2021"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "405e289ff3ea86abfe028829b14a69bec008dc2d55d3f3bfdb8837908ed2c746", "in/2021_*.csv<in/2021_a.csv": "0edf6f1f052231690315bc53cfec248908f0b012adb247b278b78feafc1c6601", "in/2021_*.csv<in/2021_b.csv": "77a90e62ec9e687674bc53adaa3cfe603d8fa5b35cfa49b5e16f9a8702e257e1"}','[["flow", "2021", 2]]',0,NULL,'00:49:29 Loading in/2021_a.csv and 1 more.
00:49:29 flow 2021 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(13,'check','2020','done','tester',NULL,'2027-01-02 00:49:29.970300','2027-01-02 00:49:30.655584',0,NULL,'2027-01-02 00:50:29.970300','[["process:check", "2020"]]',1,'[]','[["flow", "2020", 2]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:49:30 checked');
INSERT INTO "mspp_runs" VALUES(14,'add_up','2021','done','tester',NULL,'2027-01-02 00:49:30.001660','2027-01-02 00:49:30.068441',0,NULL,'2027-01-02 00:50:30.001660','[["total", "2021"]]',1,'[]','[["flow", "2021", 2], ["prices", "2021", 1]]','9ebac6bba21c33d3653e69b1d9d08335','{}','[["total", "2021", 2]]',0,NULL,'00:49:30 total 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(15,'check','2021','done','tester',NULL,'2027-01-02 00:49:30.069899','2027-01-02 00:49:30.673792',0,NULL,'2027-01-02 00:50:30.069899','[["process:check", "2021"]]',1,'[]','[["flow", "2021", 2]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:49:30 checked');
INSERT INTO "mspp_runs" VALUES(16,'collect','','running','tester',NULL,'2027-01-02 00:49:30.703724',NULL,1,NULL,NULL,'[["survey", ""]]',1,'[]','[]','3de03206ee0512bc2d9cd31ee77a95c0','{"survey": "c8273fb75f137bf3ab9ea461e62689cd002e69c7d4f4d25c891dc6c9bcdfc033"}',NULL,NULL,NULL,NULL);
CREATE TABLE mspp_state (
	identity TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	last_run BIGINT NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "mspp_state" VALUES('1780bbad118a46de95ab4a42f73521d5',22,16);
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
INSERT INTO "mspp_versions" VALUES('flow','2021',1,2,2,'{"flow/2021.2.00f34eec0bf5.parquet": "0d49b5845fbdd2313c123ac06b6590086cb1ad8c8e7cd693d1c17fca787f4b86"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('flow','2020',1,1,2,'{"flow/2020.1.00f34eec0bf5.parquet": "0d49b5845fbdd2313c123ac06b6590086cb1ad8c8e7cd693d1c17fca787f4b86"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('prices','2021',1,4,1,'{"prices/2021.4.00f34eec0bf5.parquet": "6e26585feb0fad70a066ca3fc093e5137f352457a22501aa69210d909b0568a1"}','{}');
INSERT INTO "mspp_versions" VALUES('prices','2020',1,3,1,'{"prices/2020.3.00f34eec0bf5.parquet": "d470f8a89d7d63297c3f828cc23089386afd02e0f9ee1d6b29c4fc28633e3189"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2021',1,7,1,'{"total/2021.7.00f34eec0bf5.parquet": "0a7072824051077bd99505f9f29757050ec9c83a244512641ad9f5299e462603"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2020',1,8,1,'{"total/2020.8.00f34eec0bf5.parquet": "bee66aa5837fffd94cb1838e965b708d3776cf712fb90ff7e8f00312ae6a762b"}','{"acceptance": "archival"}');
INSERT INTO "mspp_versions" VALUES('survey','',1,10,1,'{"survey/all.10.75d50c409221.parquet": "426c072d536bf655f45835d11bf886983baafd1b6ed278356786104e9cf9e2fc"}','{}');
INSERT INTO "mspp_versions" VALUES('flow','2020',2,11,3,'{"flow/2020.11.e49c0e68455c.parquet": "91baae4fbe4f092639642a62e5f3b1030095587daf6a3991936de8b0b77697a6"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('flow','2021',2,12,3,'{"flow/2021.12.e49c0e68455c.parquet": "91baae4fbe4f092639642a62e5f3b1030095587daf6a3991936de8b0b77697a6"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('total','2021',2,14,1,'{"total/2021.14.e49c0e68455c.parquet": "563af7742def84a4849f60fb3c9339f149dd19f14b2752beb74e952426a0e499"}','{}');
CREATE INDEX mspp_runs_by_state ON mspp_runs (state);
CREATE INDEX mspp_runs_by_process ON mspp_runs (process, period);
CREATE INDEX mspp_heads_by_revision ON mspp_heads (revision);
CREATE INDEX mspp_journal_by_dataset ON mspp_journal (dataset, period);
CREATE INDEX mspp_journal_by_run ON mspp_journal (run);
CREATE INDEX mspp_outbox_by_delivered ON mspp_outbox (delivered);
COMMIT;
