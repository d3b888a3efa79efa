/* The migrations, in order. One that has been released never changes. */
#include "base/embed.h"
#include "store/internal.h"

EMBED(migration_001, "schema/001_jobs.sql");
EMBED(migration_002, "schema/002_label_and_state.sql");
EMBED(migration_003, "schema/003_batch_counts.sql");

const char *const store_migrations[] = {migration_001, migration_002, migration_003};
const size_t store_n_migrations = COUNT_OF(store_migrations);
