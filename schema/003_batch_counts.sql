-- A batch's items in each state, counted when it ends, so that listing batches reads no items.
-- They hold only while finished_ms and n_done are both set. Deleting an item clears n_done.
ALTER TABLE batches ADD COLUMN n_done BIGINT;
ALTER TABLE batches ADD COLUMN n_failed BIGINT;
ALTER TABLE batches ADD COLUMN n_cancelled BIGINT;
ALTER TABLE batches ADD COLUMN n_timed_out BIGINT;
