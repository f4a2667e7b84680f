-- Version 3 of the review file. docs/review.md describes it.
--
-- A record is one row of an input file. It keeps its place when it is merged or split: its file's
-- number times 2^40, plus its row in that file.

CREATE TABLE items (
    name TEXT NOT NULL,
    piece INTEGER NOT NULL,
    data BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (name, piece)
);

-- The two logs below only grow. Their lines are numbered from 1, without gaps, in the order in which
-- they reached this file. A line's checksum covers the lines before it too.

-- Each time that the rows were saved, so that a process which has the file open reads them again.

CREATE TABLE changes (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    action TEXT NOT NULL,  -- add for a search, also the first; anything else made no new record
    n_records INTEGER NOT NULL,  -- in the review, after this change
    contents INTEGER NOT NULL,  -- the sum of the items' checksums, which tells files apart
    checksum INTEGER NOT NULL
);

-- What people did. Copies of a review that have the same events agree, whatever their numbers.

CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    place INTEGER NOT NULL,  -- of its record; for an audit or a later search, of the first
    verdict TEXT NOT NULL,  -- yes, no or unsure for the actions record and settle; or else empty
    reviewer TEXT NOT NULL,
    note TEXT NOT NULL,
    exclusion_reason TEXT NOT NULL,
    action TEXT NOT NULL,  -- record, settle, undo, split, merge, add, audit or close
    time TEXT NOT NULL,
    id TEXT NOT NULL,
    -- This orders the events. It is in microseconds since 1970, but always above the clock of every
    -- event that its copy had, so a computer whose time is wrong puts no effect before its cause.
    clock INTEGER NOT NULL,
    replaces TEXT NOT NULL,  -- a JSON list: the ids that it overrides, takes back or closes
    -- A JSON object, in which records are named by their keys:
    --   depth, ranked  the row's place in the ranking before its first verdict, from 0; and whether
    --                  it was read from the top of the ranking
    --   passed         records that were passed over: left blank above this one, or split off
    --   tool           the other tool in which the decision was made
    --   yields         an earlier decision on a duplicate, which counts only on a row that is no
    --                  known positive and has no other verdict of this reviewer
    --   amends         the verdict to which this one only adds a note or an exclusion reason
    --   double         its reviewer was double-screening
    --   files, records a checksum of each file of a later search; and the span of its records
    --   number         the number by which the exclusion reason was given
    --   other, along   the record that it joins or leaves; and those that leave with it
    --   kind, plan     guided or plain; and the audit's rows and strata, compressed
    detail TEXT NOT NULL,
    checksum INTEGER NOT NULL
);

-- Who is reading which record, so that others are offered different ones. No count depends on it.

CREATE TABLE holds (
    record INTEGER PRIMARY KEY,  -- its number, from 0, in the order of the places
    reviewer TEXT NOT NULL,
    until REAL NOT NULL  -- in seconds since 1970
);
