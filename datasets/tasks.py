"""Registers this app's background jobs and periodic tasks."""

from datasets.importing.drafts import PREVIEW
from datasets.importing.expiry import expire_files
from datasets.importing.job import IMPORT
from datasets.lifecycle import DELETE_DATASET_JOB
from datasets.search_index import SEARCH_INDEX, update_search_index
from datasets.stores.deletion import make_owed_deletions
from datasets.versions import merge_change_counts
from jobs import kinds, periodic

kinds.register(IMPORT, PREVIEW, DELETE_DATASET_JOB, SEARCH_INDEX)

periodic.register("make owed deletions", make_owed_deletions)
periodic.register("expire uploaded files", expire_files)
periodic.register("merge change counts", merge_change_counts)
periodic.register("index for search", update_search_index)
