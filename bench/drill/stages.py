"""Queries for `Site.caught`. Each gives a row, and keeps a lock, only while a job is in its stage."""

_IMPORT = """
    SELECT j.stage, count(c.id) AS read, count(c.id) FILTER (WHERE c.id <= u.masked_through) AS masked
    FROM (SELECT * FROM jobs_job WHERE id = %(job)s AND state = 'running' FOR UPDATE) j
    JOIN datasets_upload u ON u.job_id = j.id JOIN datasets_conversation c ON c.upload_id = u.id
"""
READING = f"{_IMPORT} WHERE j.stage = 'Reading' AND NOT u.is_read GROUP BY j.stage"
READ = f"{_IMPORT} WHERE u.is_read GROUP BY j.stage"
MASKING = f"""{_IMPORT} WHERE j.stage = 'Masking' GROUP BY j.stage, u.masked_through
    HAVING u.masked_through >= min(c.id) AND u.masked_through < max(c.id)"""
RUN_AGAIN = "SELECT 1 FROM jobs_job WHERE id = %(job)s AND attempt > 1 FOR UPDATE"
EXPORTING = "SELECT stage FROM jobs_job WHERE id = %(job)s AND state = 'running' AND stage <> '' FOR UPDATE"
# The job goes on under this lock, up to the write that would publish its file.
UNPUBLISHED = (
    "SELECT 1 FROM annotation_export WHERE job_id = %(job)s AND held IS NOT NULL AND file = '' FOR UPDATE"
)
