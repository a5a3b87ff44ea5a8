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
INSERT INTO "mspp_heads" VALUES('flow','2021',2,12,22);
INSERT INTO "mspp_heads" VALUES('flow','2020',2,11,21);
INSERT INTO "mspp_heads" VALUES('prices','2020',1,3,4);
INSERT INTO "mspp_heads" VALUES('prices','2021',1,4,4);
INSERT INTO "mspp_heads" VALUES('process:check','2020',NULL,13,21);
INSERT INTO "mspp_heads" VALUES('process:check','2021',NULL,15,22);
INSERT INTO "mspp_heads" VALUES('total','2020',1,7,10);
INSERT INTO "mspp_heads" VALUES('total','2021',2,14,19);
INSERT INTO "mspp_heads" VALUES('survey','',1,10,13);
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
INSERT INTO "mspp_journal" VALUES(1,'2027-01-02 00:19:14.377318','tester','started',1,'load_flow',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(2,'2027-01-02 00:19:14.377318','tester','started',2,'load_flow',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(3,'2027-01-02 00:19:14.430955','tester','version',2,'load_flow','flow','2021','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(4,'2027-01-02 00:19:14.430955','tester','finished',2,'load_flow',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(5,'2027-01-02 00:19:14.430955','tester','version',1,'load_flow','flow','2020','{"version": 1, "rows": 2}');
INSERT INTO "mspp_journal" VALUES(6,'2027-01-02 00:19:14.430955','tester','finished',1,'load_flow',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(7,'2027-01-02 00:19:14.432969','tester','started',3,'load_prices',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(8,'2027-01-02 00:19:14.432969','tester','started',4,'load_prices',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(9,'2027-01-02 00:19:14.438150','tester','version',3,'load_prices','prices','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(10,'2027-01-02 00:19:14.438150','tester','finished',3,'load_prices',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(11,'2027-01-02 00:19:14.438150','tester','version',4,'load_prices','prices','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(12,'2027-01-02 00:19:14.438150','tester','finished',4,'load_prices',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(13,'2027-01-02 00:19:14.439197','tester','started',5,'check',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(14,'2027-01-02 00:19:14.439197','tester','started',6,'check',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(15,'2027-01-02 00:19:14.439197','tester','started',7,'add_up',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(16,'2027-01-02 00:19:14.439197','tester','started',8,'add_up',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(17,'2027-01-02 00:19:14.883829','tester','status',6,'check','flow','2020','{"version": 1, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(18,'2027-01-02 00:19:14.883829','tester','finished',6,'check',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(19,'2027-01-02 00:19:14.912011','tester','status',5,'check','flow','2021','{"version": 1, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(20,'2027-01-02 00:19:14.912011','tester','finished',5,'check',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(21,'2027-01-02 00:19:14.927495','tester','version',7,'add_up','total','2020','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(22,'2027-01-02 00:19:14.927495','tester','finished',7,'add_up',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(23,'2027-01-02 00:19:14.927495','tester','version',8,'add_up','total','2021','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(24,'2027-01-02 00:19:14.927495','tester','finished',8,'add_up',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(25,'2027-01-02 00:19:14.970100','tester','started',9,'archive',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(26,'2027-01-02 00:19:14.971733','tester','status',9,'archive','total','2020','{"version": 1, "status": "acceptance", "before": null, "after": "archival"}');
INSERT INTO "mspp_journal" VALUES(27,'2027-01-02 00:19:14.971733','tester','finished',9,'archive',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(28,'2027-01-02 00:19:14.975013','tester','started',10,'collect',NULL,'','{}');
INSERT INTO "mspp_journal" VALUES(29,'2027-01-02 00:19:14.998121','tester','version',10,'collect','survey','','{"version": 1, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(30,'2027-01-02 00:19:14.998121','tester','finished',10,'collect',NULL,'','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(31,'2027-01-02 00:19:15.010738','tester','started',11,'load_flow',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(32,'2027-01-02 00:19:15.010738','tester','started',12,'load_flow',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(33,'2027-01-02 00:19:15.072965','tester','version',11,'load_flow','flow','2020','{"version": 2, "rows": 3, "reset": {"checked": "good"}}');
INSERT INTO "mspp_journal" VALUES(34,'2027-01-02 00:19:15.072965','tester','finished',11,'load_flow',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(35,'2027-01-02 00:19:15.075137','tester','started',13,'check',NULL,'2020','{}');
INSERT INTO "mspp_journal" VALUES(36,'2027-01-02 00:19:15.079804','tester','version',12,'load_flow','flow','2021','{"version": 2, "rows": 3, "reset": {"checked": "good"}}');
INSERT INTO "mspp_journal" VALUES(37,'2027-01-02 00:19:15.079804','tester','finished',12,'load_flow',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(38,'2027-01-02 00:19:15.081001','tester','started',14,'add_up',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(39,'2027-01-02 00:19:15.148032','tester','version',14,'add_up','total','2021','{"version": 2, "rows": 1}');
INSERT INTO "mspp_journal" VALUES(40,'2027-01-02 00:19:15.148032','tester','finished',14,'add_up',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(41,'2027-01-02 00:19:15.149603','tester','started',15,'check',NULL,'2021','{}');
INSERT INTO "mspp_journal" VALUES(42,'2027-01-02 00:19:15.528565','tester','status',13,'check','flow','2020','{"version": 2, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(43,'2027-01-02 00:19:15.528565','tester','finished',13,'check',NULL,'2020','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(44,'2027-01-02 00:19:15.590868','tester','status',15,'check','flow','2021','{"version": 2, "status": "checked", "before": null, "after": "good"}');
INSERT INTO "mspp_journal" VALUES(45,'2027-01-02 00:19:15.590868','tester','finished',15,'check',NULL,'2021','{"result": 0}');
INSERT INTO "mspp_journal" VALUES(46,'2027-01-02 00:19:15.617007','tester','started',16,'collect',NULL,'','{}');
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
INSERT INTO "mspp_outbox" VALUES(1,'2027-01-02 00:19:14.927495','mail','team@example.org','[stored] add_up 2020 finished','add_up 2020 finished.

Started: 2027-01-02 00:19:14 UTC, by tester
Ended: 2027-01-02 00:19:14 UTC
Result value: 0
total 2020: new version 1, rows: 1

For the log: mspp log add_up -p 2020',0,NULL,NULL,NULL,NULL);
INSERT INTO "mspp_outbox" VALUES(2,'2027-01-02 00:19:14.927495','mail','team@example.org','[stored] add_up 2021 finished','add_up 2021 finished.

Started: 2027-01-02 00:19:14 UTC, by tester
Ended: 2027-01-02 00:19:14 UTC
Result value: 0
total 2021: new version 1, rows: 1

For the log: mspp log add_up -p 2021',0,NULL,NULL,NULL,NULL);
INSERT INTO "mspp_outbox" VALUES(3,'2027-01-02 00:19:15.148032','mail','team@example.org','[stored] add_up 2021 finished','add_up 2021 finished.

Started: 2027-01-02 00:19:15 UTC, by tester
Ended: 2027-01-02 00:19:15 UTC
Result value: 0
total 2021: new version 2, rows: 1

For the log: mspp log add_up -p 2021',0,NULL,NULL,NULL,NULL);
CREATE TABLE mspp_recipes (
	digest TEXT NOT NULL, 
	parts TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "mspp_recipes" VALUES('6ec91b0f80c4ef61dec90cc312444b5d','{"the declared columns of flow": "{\"n\": \"integer\", \"region\": \"text\"}", "the file name of flow": "in/{period}_*.csv", "the key of flow": "region", "the read options of flow": "{\"missing\": [\"NA\"]}"}');
INSERT INTO "mspp_recipes" VALUES('d419d460f132ad7122e3059a0682e0ca','{"the file name of prices": "prices.csv", "the source of prices": "{\"period_column\": \"year\"}"}');
INSERT INTO "mspp_recipes" VALUES('9ebac6bba21c33d3653e69b1d9d08335','{"the list of reads": "flow as flow\nprices as prices", "the query for total": "SELECT ''2021'' AS year, sum(n * price) AS value FROM flow, prices"}');
INSERT INTO "mspp_recipes" VALUES('e03e4dab9850b58e051e8418616430c1','{"the list of reads": "flow as flow\nprices as prices", "the query for total": "SELECT ''2020'' AS year, sum(n * price) AS value FROM flow, prices"}');
INSERT INTO "mspp_recipes" VALUES('87b42c271a975ee3bb8d4d52071bd6c4','{"checks.py": "def check(ctx):\n    ctx.log(\"checked\")\n", "the function''s name": "checks:check", "the list of reads": "flow as flow", "what the process sets": "{\"0\": [\"flow checked=good\"]}"}');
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
INSERT INTO "mspp_runs" VALUES(1,'load_flow','2020','done','tester',NULL,'2027-01-02 00:19:14.377318','2027-01-02 00:19:14.430955',0,NULL,'2027-01-02 00:20:14.377318','[["flow", "2020"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "11f3c34b63a248effcbdff6b6ba97674f79978319884f8e38c154417a463e04e", "in/2020_*.csv<in/2020_a.csv": "cfd4f96cf527ea5f5c4ed1c0e2ff11c409376fb4b9742a8cd5e1e1c39dadb02c"}','[["flow", "2020", 1]]',0,NULL,'00:19:14 Loading in/2020_a.csv.
00:19:14 flow 2020 has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(2,'load_flow','2021','done','tester',NULL,'2027-01-02 00:19:14.377318','2027-01-02 00:19:14.430955',0,NULL,'2027-01-02 00:20:14.377318','[["flow", "2021"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "8aa9c0fa1a837f8998842b304983b7536fb334bb0b4482dee40bafca55d0a3e3", "in/2021_*.csv<in/2021_a.csv": "cfd4f96cf527ea5f5c4ed1c0e2ff11c409376fb4b9742a8cd5e1e1c39dadb02c"}','[["flow", "2021", 1]]',0,NULL,'00:19:14 Loading in/2021_a.csv.
00:19:14 flow 2021 has new content: 2 rows.');
INSERT INTO "mspp_runs" VALUES(3,'load_prices','2020','done','tester',NULL,'2027-01-02 00:19:14.432969','2027-01-02 00:19:14.438150',0,NULL,'2027-01-02 00:20:14.432969','[["prices", "2020"]]',1,'[]','[]','d419d460f132ad7122e3059a0682e0ca','{"prices": "c6f075b7b6f4d7c0195a9dcff207d9ffcdcf14b585c612d872603a138438ae01"}','[["prices", "2020", 1]]',0,NULL,'00:19:14 Loading 2020 from prices.csv.
00:19:14 prices 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(4,'load_prices','2021','done','tester',NULL,'2027-01-02 00:19:14.432969','2027-01-02 00:19:14.438150',0,NULL,'2027-01-02 00:20:14.432969','[["prices", "2021"]]',1,'[]','[]','d419d460f132ad7122e3059a0682e0ca','{"prices": "7d46e4eeeb5bb8daaa86108c3b964731fa67bb5737cbbf21a08537aca5317729"}','[["prices", "2021", 1]]',0,NULL,'00:19:14 Loading 2021 from prices.csv.
00:19:14 prices 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(5,'check','2021','done','tester',NULL,'2027-01-02 00:19:14.439197','2027-01-02 00:19:14.912011',0,NULL,'2027-01-02 00:20:14.439197','[["process:check", "2021"]]',1,'[]','[["flow", "2021", 1]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:19:14 checked');
INSERT INTO "mspp_runs" VALUES(6,'check','2020','done','tester',NULL,'2027-01-02 00:19:14.439197','2027-01-02 00:19:14.883829',0,NULL,'2027-01-02 00:20:14.439197','[["process:check", "2020"]]',1,'[]','[["flow", "2020", 1]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:19:14 checked');
INSERT INTO "mspp_runs" VALUES(7,'add_up','2020','done','tester',NULL,'2027-01-02 00:19:14.439197','2027-01-02 00:19:14.927495',0,NULL,'2027-01-02 00:20:14.439197','[["total", "2020"]]',1,'[]','[["flow", "2020", 1], ["prices", "2020", 1]]','e03e4dab9850b58e051e8418616430c1','{}','[["total", "2020", 1]]',0,NULL,'00:19:14 total 2020 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(8,'add_up','2021','done','tester',NULL,'2027-01-02 00:19:14.439197','2027-01-02 00:19:14.927495',0,NULL,'2027-01-02 00:20:14.439197','[["total", "2021"]]',1,'[]','[["flow", "2021", 1], ["prices", "2021", 1]]','9ebac6bba21c33d3653e69b1d9d08335','{}','[["total", "2021", 1]]',0,NULL,'00:19:14 total 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(9,'archive','2020','done','tester',NULL,'2027-01-02 00:19:14.970100','2027-01-02 00:19:14.971733',0,NULL,'2027-01-02 00:20:14.970100','[["total", "2020"]]',0,'[]','[]','7f61c12a163ba6fd1d8266a5db8602d4','{}','[]',0,NULL,'');
INSERT INTO "mspp_runs" VALUES(10,'collect','','done','tester',NULL,'2027-01-02 00:19:14.975013','2027-01-02 00:19:14.998121',1,NULL,'2027-01-02 00:20:14.978922','[["survey", ""]]',1,'[]','[]','3de03206ee0512bc2d9cd31ee77a95c0','{"survey": "6ff2d84956e507dade83da732a88aa6fa02712d03af8c515633f674de9fd42bd"}','[["survey", "", 1]]',0,NULL,'00:19:14 Loading survey.csv.
00:19:14 survey has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(11,'load_flow','2020','done','tester',NULL,'2027-01-02 00:19:15.010738','2027-01-02 00:19:15.072965',0,NULL,'2027-01-02 00:20:15.010738','[["flow", "2020"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "4bd5904b0bd1df0070a2812e3559523732666beec601e242c5237c872031ba02", "in/2020_*.csv<in/2020_a.csv": "cfd4f96cf527ea5f5c4ed1c0e2ff11c409376fb4b9742a8cd5e1e1c39dadb02c", "in/2020_*.csv<in/2020_b.csv": "86a8a9b2b85a8eaef412ce08ca9dcd9e131aa197958bc9de601b51de1a2f3ead"}','[["flow", "2020", 2]]',0,NULL,'00:19:15 Loading in/2020_a.csv and 1 more.
00:19:15 flow 2020 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(12,'load_flow','2021','done','tester',NULL,'2027-01-02 00:19:15.010738','2027-01-02 00:19:15.079804',0,NULL,'2027-01-02 00:20:15.010738','[["flow", "2021"]]',1,'[]','[]','6ec91b0f80c4ef61dec90cc312444b5d','{"flow": "d3dfe1c7c514321f9a1ad0caf39f823e9050ad67fdcdbfbe2c8c2a2b6b78eb9b", "in/2021_*.csv<in/2021_a.csv": "cfd4f96cf527ea5f5c4ed1c0e2ff11c409376fb4b9742a8cd5e1e1c39dadb02c", "in/2021_*.csv<in/2021_b.csv": "86a8a9b2b85a8eaef412ce08ca9dcd9e131aa197958bc9de601b51de1a2f3ead"}','[["flow", "2021", 2]]',0,NULL,'00:19:15 Loading in/2021_a.csv and 1 more.
00:19:15 flow 2021 has new content: 3 rows.');
INSERT INTO "mspp_runs" VALUES(13,'check','2020','done','tester',NULL,'2027-01-02 00:19:15.075137','2027-01-02 00:19:15.528565',0,NULL,'2027-01-02 00:20:15.075137','[["process:check", "2020"]]',1,'[]','[["flow", "2020", 2]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:19:15 checked');
INSERT INTO "mspp_runs" VALUES(14,'add_up','2021','done','tester',NULL,'2027-01-02 00:19:15.081001','2027-01-02 00:19:15.148032',0,NULL,'2027-01-02 00:20:15.081001','[["total", "2021"]]',1,'[]','[["flow", "2021", 2], ["prices", "2021", 1]]','9ebac6bba21c33d3653e69b1d9d08335','{}','[["total", "2021", 2]]',0,NULL,'00:19:15 total 2021 has new content: 1 row.');
INSERT INTO "mspp_runs" VALUES(15,'check','2021','done','tester',NULL,'2027-01-02 00:19:15.149603','2027-01-02 00:19:15.590868',0,NULL,'2027-01-02 00:20:15.149603','[["process:check", "2021"]]',1,'[]','[["flow", "2021", 2]]','87b42c271a975ee3bb8d4d52071bd6c4','{}','[]',0,NULL,'00:19:15 checked');
INSERT INTO "mspp_runs" VALUES(16,'collect','','running','tester',NULL,'2027-01-02 00:19:15.617007',NULL,1,NULL,NULL,'[["survey", ""]]',1,'[]','[]','3de03206ee0512bc2d9cd31ee77a95c0','{"survey": "6ff2d84956e507dade83da732a88aa6fa02712d03af8c515633f674de9fd42bd"}',NULL,NULL,NULL,NULL);
CREATE TABLE mspp_state (
	identity TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	last_run BIGINT NOT NULL, 
	PRIMARY KEY (identity)
);
INSERT INTO "mspp_state" VALUES('9ce654c68ec849b38ac51cb4a27e7a09',23,16);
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
INSERT INTO "mspp_versions" VALUES('flow','2021',1,2,2,'{"flow/2021.2.e0e328d36993.parquet": "5bb929bfd64f0c7902e6a4c132e084b3a058ed6aa72ee95ea0454e1f7a7f470b"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('flow','2020',1,1,2,'{"flow/2020.1.e0e328d36993.parquet": "5bb929bfd64f0c7902e6a4c132e084b3a058ed6aa72ee95ea0454e1f7a7f470b"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('prices','2020',1,3,1,'{"prices/2020.3.e0e328d36993.parquet": "04944cb5a65dbd449d7c21e8640a15aae941b9a38323841a8b5a6ef0630a5385"}','{}');
INSERT INTO "mspp_versions" VALUES('prices','2021',1,4,1,'{"prices/2021.4.e0e328d36993.parquet": "6d48728dc64cdc8c91404422e8ed07d1610226bb7f3dcdc38bf268ee76c53ad5"}','{}');
INSERT INTO "mspp_versions" VALUES('total','2020',1,7,1,'{"total/2020.7.e0e328d36993.parquet": "20da421b31de07727daf0658b884320952bff382ba0a705539ef3ef88884bfd3"}','{"acceptance": "archival"}');
INSERT INTO "mspp_versions" VALUES('total','2021',1,8,1,'{"total/2021.8.e0e328d36993.parquet": "2e78bd97c4eb3e17b97526a4f31edf8d3eeac52e7d6af04454849f1fadaaa04d"}','{}');
INSERT INTO "mspp_versions" VALUES('survey','',1,10,1,'{"survey/all.10.51c407e6decd.parquet": "6acc2808cd5572a28ba662dd2616e7d4ec37f81ed53b8f5f0748444eb9248cb6"}','{}');
INSERT INTO "mspp_versions" VALUES('flow','2020',2,11,3,'{"flow/2020.11.ce061acc4f86.parquet": "3699b66c3273b4469c2c26dc310d00fc9a715c91257e2ddac6bf5bb2a989803b"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('flow','2021',2,12,3,'{"flow/2021.12.ce061acc4f86.parquet": "3699b66c3273b4469c2c26dc310d00fc9a715c91257e2ddac6bf5bb2a989803b"}','{"checked": "good"}');
INSERT INTO "mspp_versions" VALUES('total','2021',2,14,1,'{"total/2021.14.ce061acc4f86.parquet": "7c6cbadc8517e6dbfd27c166c03e3a4c580cf0ce8ad90eea67c87c50d9e14318"}','{}');
CREATE INDEX mspp_runs_by_state ON mspp_runs (state);
CREATE INDEX mspp_runs_by_process ON mspp_runs (process, period);
CREATE INDEX mspp_heads_by_revision ON mspp_heads (revision);
CREATE INDEX mspp_journal_by_dataset ON mspp_journal (dataset, period);
CREATE INDEX mspp_journal_by_run ON mspp_journal (run);
CREATE INDEX mspp_outbox_by_delivered ON mspp_outbox (delivered);
COMMIT;
