-- `verdicts` is the record, and never changes. `lookup` is so narrow that a million of its rows are searched at once.
CREATE TABLE lookup (
    id INTEGER PRIMARY KEY, at REAL, name TEXT, title TEXT, verdict TEXT, path TEXT, own TEXT, digest TEXT,
    picture TEXT, is_flagged INTEGER, mark TEXT
);
CREATE VIEW as_looked_up AS SELECT
    id, julianday(json_extract(fields, '$.time')), name, json_extract(fields, '$.criterion'), verdict,
    json_extract(fields, '$.path'), ifnull(json_extract(fields, '$.fields'), ''),
    ifnull(json_extract(fields, '$.digest'), picture), picture, review != '', NULL
FROM verdicts;
INSERT INTO lookup SELECT * FROM as_looked_up;
CREATE TRIGGER look_up AFTER INSERT ON verdicts BEGIN
    INSERT INTO lookup SELECT * FROM as_looked_up WHERE id = new.id;
END;
CREATE INDEX unmarked ON lookup (name, id, digest) WHERE is_flagged AND mark IS NULL;
CREATE INDEX of_picture ON lookup (picture, is_flagged, mark);

-- What people said of single parts. What they taught is in the criterion's file, and nowhere else.
CREATE TABLE reviews (id INTEGER PRIMARY KEY, time TEXT, who TEXT, mark TEXT, verdicts TEXT, undone TEXT);
INSERT INTO reviews (time, who, mark, verdicts)
    SELECT '', '', marks.mark, json_group_array(id) FROM marks JOIN lookup USING (picture, name) GROUP BY picture, name;
UPDATE lookup SET mark = (SELECT mark FROM marks WHERE picture = lookup.picture AND name = lookup.name)
    WHERE picture IN (SELECT picture FROM marks);
DROP TABLE marks;
DROP INDEX IF EXISTS by_picture;
DROP INDEX IF EXISTS for_review;

-- The state in which each file of a watched folder was last judged
CREATE TABLE watched (path BLOB PRIMARY KEY, signature TEXT);
