{# The n-th signals of all parts of a composed event make one event, at the time of the last. #}
WITH numbered AS (
    SELECT *, row_number() OVER (PARTITION BY instance, _effect, _part ORDER BY _time, _arrival, _rank, _key) AS _round
    FROM signals WHERE _parts > 1 AND instance IS NOT NULL
), gathered AS (
    SELECT *, count(*) OVER (PARTITION BY instance, _effect, _round) AS _present,
           first_value(resource) OVER (
               PARTITION BY instance, _effect, _round ORDER BY resource IS NULL, _time DESC, _arrival DESC, _part DESC
           ) AS _resource,
           row_number() OVER (
               PARTITION BY instance, _effect, _round ORDER BY _time DESC, _arrival DESC, _rank DESC, _part DESC
           ) AS _from_last
    FROM numbered
), happened AS (
    SELECT instance, task, lifecycle, _resource AS resource, _time, _arrival, _rank, _effect
    FROM gathered WHERE _present = _parts AND _from_last = 1
    UNION ALL
    SELECT instance, task, lifecycle, resource, _time, _arrival, _rank, _effect
    FROM signals WHERE _parts = 1 AND instance IS NOT NULL
)
SELECT instance, task, lifecycle, resource, _time AS time, _arrival AS arrival,
       row_number() OVER (PARTITION BY instance ORDER BY _time, _arrival, _rank, _effect) AS position
FROM happened
