-- An unfinished store of format version 1. It must open for ever: never regenerate it.
PRAGMA application_id = 1179861843;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    dataset TEXT, learner TEXT, noise TEXT, noise_level REAL, costs TEXT, cleaning TEXT
);
INSERT INTO "cells" VALUES(1,'steps','stump','trc',0.2,'r=2','none');
INSERT INTO "cells" VALUES(2,'steps','stump','trc',0.2,'r=2','oracle');
CREATE TABLE fits (
    id INTEGER PRIMARY KEY, cell INTEGER REFERENCES cells, repeat INTEGER, fold INTEGER,
    cost REAL, accuracy REAL, false_alarm_rate REAL, miss_rate REAL, saturated INTEGER,
    fit_seconds REAL, actual_noise REAL, filter_precision REAL, filter_recall REAL, error TEXT
);
INSERT INTO "fits" VALUES(1,1,0,0,0.5,0.5,8.57142857142857095276e-01,0.0,0,2.01546999960555694997e-04,0.25,NULL,NULL,NULL);
INSERT INTO "fits" VALUES(2,2,0,0,0.5,0.5,8.57142857142857095276e-01,0.0,0,4.23321999960535322315e-04,0.25,1.0,1.0,NULL);
INSERT INTO "fits" VALUES(3,1,0,1,5.8333333333333337034e-01,4.1666666666666668517e-01,1.0,0.0,1,1.28920999941328773275e-04,8.33333333333333287074e-02,NULL,NULL,NULL);
CREATE TABLE parts (name TEXT PRIMARY KEY, identity TEXT NOT NULL);
INSERT INTO "parts" VALUES('the study','{"protocol": "''cv''", "folds": "2", "seed": "0", "train_size": "None", "test_size": "None"}');
INSERT INTO "parts" VALUES('the learner ''stump''','{"the class": "Stump", "pause": "0.0", "random_state": "None", "smoothing": "1.0"}');
INSERT INTO "parts" VALUES('the data set ''steps''','{"the number of rows": "24", "the list of columns": "''size'', ''colour''", "the digest of the labels": "294048ef5fab6812", "the digest of column ''size''": "a72e0479e25fd99b", "the digest of column ''colour''": "4d28a129826c4378"}');
INSERT INTO "parts" VALUES('the costs ''r=2'' on ''steps''','{"the matrix (from base_cost or costs)": "[[0.0, 2.0], [1.0, 0.0]]"}');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT DEFAULT CURRENT_TIMESTAMP, description TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,'2026-12-25 12:19:18','{"definition":{"datasets":[{"name":"steps","python":"X and y"}],"noise":["trc"],"noise_levels":[0.2],"cost_ratios":[2.0],"base_cost":1.0,"cleaning":["none","oracle"],"repeats":1,"protocol":"cv","folds":2,"seed":0,"learners":{"stump":{"python":"Stump()"}}},"protocol":"cv","folds":2,"repeats":1,"n_fits":4,"datasets":{"steps":{"n_rows":24,"n_columns":2,"n_train":12,"n_test":12,"classes":["bad","good"],"shares":[0.4166666666666667,0.5833333333333334],"fingerprint":"f595f84544d399f2","costs":{"r=2":{"matrix":[[0.0,2.0],[1.0,0.0]],"ratio":2.0,"positive":0,"saturation_cost":0.5833333333333334,"break_even_rate":0.3333333333333333,"bayes_cost":null}}}},"versions":{"python":"3.11.7","fastcs":"0.0.1","numba":"0.68.1","numpy":"2.4.6","pandas":"3.1.2","scikit-learn":"1.9.1","scipy":"1.17.1"}}');
COMMIT;
