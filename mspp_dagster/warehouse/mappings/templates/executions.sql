{# A close takes the oldest open start. It finds none when it takes the balance to a new low below zero. #}
WITH balanced AS (
    SELECT *, sum(CASE WHEN lifecycle = 'start' THEN 1 ELSE -1 END) OVER (PARTITION BY instance, task ORDER BY position) AS balance
    FROM progress WHERE task IS NOT NULL AND {{ one_of("lifecycle", ["start", "complete"] + aborts) }}
), matched AS (
    SELECT *, balance >= least(0, coalesce(min(balance) OVER (
               PARTITION BY instance, task ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
           ), 0)) AS is_matched
    FROM balanced
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY instance, task, lifecycle = 'start' ORDER BY position) AS nth
    FROM matched WHERE is_matched
), found AS (
    SELECT s.instance, s.task, coalesce(c.resource, s.resource) AS resource, s.time AS started, c.time AS ended,
           CASE WHEN c.lifecycle IS NULL THEN 'open' WHEN c.lifecycle = 'complete' THEN 'completed' ELSE 'aborted' END AS state,
           s.position
    FROM numbered AS s
    LEFT JOIN numbered AS c ON c.instance = s.instance AND c.task = s.task AND c.nth = s.nth AND c.lifecycle <> 'start'
    WHERE s.lifecycle = 'start'
    UNION ALL
    SELECT instance, task, resource, NULL, time, 'completed', position
    FROM matched WHERE NOT is_matched AND lifecycle = 'complete'
)
SELECT instance, row_number() OVER (PARTITION BY instance ORDER BY found.position) AS position, task, resource, started, ended, state
FROM found
