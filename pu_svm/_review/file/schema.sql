-- Version 1 of the review file. docs/review.md describes it.

CREATE TABLE items (
    name TEXT NOT NULL,
    piece INTEGER NOT NULL,
    data BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (name, piece)
);

-- The three logs below only grow. Their lines are numbered from 1, without gaps.

CREATE TABLE additions (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    n_rows INTEGER NOT NULL,  -- in the review, after this addition
    checksum INTEGER NOT NULL
);

CREATE TABLE verdicts (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    row INTEGER NOT NULL,  -- the position in the review, from 0
    verdict TEXT NOT NULL,  -- yes, no or unsure; empty for an undo
    reviewer TEXT NOT NULL,
    note TEXT NOT NULL,
    settles INTEGER NOT NULL,  -- 1 if it overrides all earlier verdicts on the row
    undoes INTEGER NOT NULL,  -- the number of the verdict that it takes back, or 0
    depth INTEGER NOT NULL,  -- the row's place in the ranking before its first verdict, from 0
    ranked INTEGER NOT NULL,  -- 1 if the row was read from the top of the ranking
    checksum INTEGER NOT NULL
);

CREATE TABLE audits (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    action TEXT NOT NULL,  -- guided or plain for a new sample; close to end all that are open
    n_verdicts INTEGER NOT NULL,  -- the length of the verdict log at that time
    checksum INTEGER NOT NULL
);
