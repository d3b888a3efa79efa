-- Listing by a common label and a rare state, or the reverse, reads only the jobs that it returns.
CREATE INDEX jobs_by_label_and_state ON jobs (label, state, seq) WHERE label IS NOT NULL;
