-- Version 2 of the review file. docs/review.md describes it.
--
-- A record is one row of an input file. Records are numbered from 0 in the order in which they were
-- read, and keep their numbers when they are merged or split.

CREATE TABLE items (
    name TEXT NOT NULL,
    piece INTEGER NOT NULL,
    data BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (name, piece)
);

-- The four logs below only grow. Their lines are numbered from 1, without gaps. A line's checksum
-- covers the lines before it too.

CREATE TABLE changes (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    action TEXT NOT NULL,  -- add, also for the start; or split or merge
    n_records INTEGER NOT NULL,  -- in the review, after this change
    n_verdicts INTEGER NOT NULL,  -- the length of the verdict log at that time
    contents INTEGER NOT NULL,  -- the sum of the items' checksums, which tells reviews apart
    checksum INTEGER NOT NULL
);

CREATE TABLE verdicts (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    record INTEGER NOT NULL,
    verdict TEXT NOT NULL,  -- yes, no or unsure; empty for an undo
    exclusion_reason TEXT NOT NULL,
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

-- Records that were passed over: left blank above an answered line of a batch, or split off.

CREATE TABLE passed_over (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    record INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);

-- Who is reading which record, so that others are offered different ones. No count depends on it.

CREATE TABLE holds (
    record INTEGER PRIMARY KEY,
    reviewer TEXT NOT NULL,
    until REAL NOT NULL  -- in seconds since 1970
);
