CREATE TABLE fares AS SELECT id, dock, created_at FROM rides;
