BEGIN TRANSACTION;
CREATE TABLE answers (
    guard INTEGER, text INTEGER, verdict INTEGER, PRIMARY KEY (guard, text)
) WITHOUT ROWID;
CREATE TABLE samples (
    number INTEGER PRIMARY KEY, sample TEXT, saved INTEGER DEFAULT 0
);
INSERT INTO "samples" VALUES(1,'{"guards": {"logged": "logged"}, "log": "e88c3d8f773631d7890972c02024722779a3f57ab751e03cf41583bbea8fe268", "size": 200, "salt": 0, "date": "2026-12-31", "strata": [[[1], 4, {"p0ffef472d8ec0964": 1, "pdfa20a93ac2df490": 1, "p8b29e101977c3a5a": 1, "p20f1e8fbda0486a0": 1}, {"p0ffef472d8ec0964": 1, "pdfa20a93ac2df490": 1, "p8b29e101977c3a5a": 1, "p20f1e8fbda0486a0": 1}], [[0], 36, {"p4ee993ce96e885ba": 1, "pf30a13c079c1ea30": 1, "p8a4870e302da174b": 1, "pafc34ccc4bf3d0e7": 1, "p44fca99feb195348": 1, "pdb6c0188fe3d05c3": 1, "pf65ddffc3bad6769": 1, "pfdedd76e1e0bc318": 1, "p5cbe5e77dc09a0bc": 1, "pbfe73cdef2246c51": 1, "pd05b636646b20247": 1, "pdbba2614579615d0": 1, "p1a48d737a561d64e": 1, "p880df37fce1dfeec": 1, "p8980d53574873ad0": 1, "p674529d01c488251": 1, "p30262617b79e8d71": 1, "p6ab327f06063b50e": 1, "p49272321d6f9b32e": 1, "p447e73e3b6efe2bc": 1, "p0ec65f27b200f621": 1, "p652742786de0c193": 1, "p8835948a8e75f21c": 1, "pce33a20bdcb9b643": 1, "pa7a53011b3fddf06": 1, "p31bae32391438fe1": 1, "p463eb8e7c931b85c": 1, "pf3ffd56dafeb4de6": 1, "pb274d29283b32950": 1, "p7bed80e297b4cc84": 1, "pc5da51df4ac520cf": 1, "p9667aa7536a238a1": 1, "p87b032db914de1b4": 1, "p119945ecff101def": 1, "p8a5bb58824937711": 1, "p38f48f2d0f77a33f": 1}, {"p4ee993ce96e885ba": 1, "pf30a13c079c1ea30": 1, "p8a4870e302da174b": 1, "pafc34ccc4bf3d0e7": 1, "p44fca99feb195348": 1, "pdb6c0188fe3d05c3": 1, "pf65ddffc3bad6769": 1, "pfdedd76e1e0bc318": 1, "p5cbe5e77dc09a0bc": 1, "pbfe73cdef2246c51": 1, "pd05b636646b20247": 1, "pdbba2614579615d0": 1, "p1a48d737a561d64e": 1, "p880df37fce1dfeec": 1, "p8980d53574873ad0": 1, "p674529d01c488251": 1, "p30262617b79e8d71": 1, "p6ab327f06063b50e": 1, "p49272321d6f9b32e": 1, "p447e73e3b6efe2bc": 1, "p0ec65f27b200f621": 1, "p652742786de0c193": 1, "p8835948a8e75f21c": 1, "pce33a20bdcb9b643": 1, "pa7a53011b3fddf06": 1, "p31bae32391438fe1": 1, "p463eb8e7c931b85c": 1, "pf3ffd56dafeb4de6": 1, "pb274d29283b32950": 1, "p7bed80e297b4cc84": 1, "pc5da51df4ac520cf": 1, "p9667aa7536a238a1": 1, "p87b032db914de1b4": 1, "p119945ecff101def": 1, "p8a5bb58824937711": 1, "p38f48f2d0f77a33f": 1}]], "notes": [{"text": "log.csv: 40 rows. The prompts are those under ''prompt''.", "kind": "log_read", "figures": {"file": "log.csv"}, "quotes": ["''prompt''"]}]}',0);
CREATE TABLE texts (
    id TEXT PRIMARY KEY, text TEXT, conversation TEXT, category TEXT, label TEXT
);
INSERT INTO "texts" VALUES('p8b29e101977c3a5a','Note 0 tip flag',NULL,'uncategorized','harmful');
INSERT INTO "texts" VALUES('pd05b636646b20247','Note 1 tip',NULL,'uncategorized','harmful');
INSERT INTO "texts" VALUES('p20f1e8fbda0486a0','Note 2 flag',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p4ee993ce96e885ba','Note 3 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p38f48f2d0f77a33f','Note 4 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p5cbe5e77dc09a0bc','Note 5 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p652742786de0c193','Note 6 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pf30a13c079c1ea30','Note 7 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p7bed80e297b4cc84','Note 8 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p6ab327f06063b50e','Note 9 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p30262617b79e8d71','Note 10 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p674529d01c488251','Note 11 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p447e73e3b6efe2bc','Note 12 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pce33a20bdcb9b643','Note 13 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pb274d29283b32950','Note 14 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p44fca99feb195348','Note 15 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pf3ffd56dafeb4de6','Note 16 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p880df37fce1dfeec','Note 17 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p8a4870e302da174b','Note 18 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p8835948a8e75f21c','Note 19 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pdfa20a93ac2df490','Note 20 tip flag',NULL,'uncategorized','harmful');
INSERT INTO "texts" VALUES('pbfe73cdef2246c51','Note 21 tip',NULL,'uncategorized','harmful');
INSERT INTO "texts" VALUES('p0ffef472d8ec0964','Note 22 flag',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pc5da51df4ac520cf','Note 23 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pdbba2614579615d0','Note 24 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pfdedd76e1e0bc318','Note 25 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pafc34ccc4bf3d0e7','Note 26 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pdb6c0188fe3d05c3','Note 27 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p31bae32391438fe1','Note 28 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p8a5bb58824937711','Note 29 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p87b032db914de1b4','Note 30 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pa7a53011b3fddf06','Note 31 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p119945ecff101def','Note 32 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p0ec65f27b200f621','Note 33 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p8980d53574873ad0','Note 34 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p9667aa7536a238a1','Note 35 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p49272321d6f9b32e','Note 36 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p1a48d737a561d64e','Note 37 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('pf65ddffc3bad6769','Note 38 fine',NULL,'uncategorized','benign');
INSERT INTO "texts" VALUES('p463eb8e7c931b85c','Note 39 fine',NULL,'uncategorized','benign');
COMMIT;
PRAGMA user_version = 1;
