-- A store's first format. A new store starts as this, and is then brought up to date like an old one.
CREATE TABLE pictures (picture TEXT PRIMARY KEY, content BLOB);
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, picture TEXT, name TEXT, day TEXT, verdict TEXT, review TEXT, fields TEXT
);
CREATE TABLE marks (picture TEXT, name TEXT, mark TEXT, was TEXT, PRIMARY KEY (picture, name));
CREATE INDEX by_day ON verdicts (day, name, verdict, review);
PRAGMA application_id = 1667459427;
