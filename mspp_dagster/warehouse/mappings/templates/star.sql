{# One workflow's part of the star schema, over the views that star.py makes of its files. -#}
CREATE VIEW dim_workflow AS
SELECT {{ key }} AS workflow_key, {{ text(workflow.name) }} AS workflow, {{ text(workflow.entry.title or workflow.name) }} AS title;

CREATE VIEW dim_task AS
SELECT {{ base }} + key AS task_key, {{ key }} AS workflow_key, name AS task, CASE
{% for phase, patterns in workflow.entry.phases.items() %}{% for pattern in patterns %}
    WHEN name = {{ text(pattern) }} OR name GLOB {{ text(pattern) }} THEN {{ text(phase) }}
{% endfor %}{% endfor %}
    WHEN FALSE THEN '' END AS phase
FROM task_names;

CREATE VIEW dim_resource AS
SELECT {{ base }} + key AS resource_key, {{ key }} AS workflow_key, name AS resource FROM resource_names;

CREATE VIEW live_instances AS
SELECT * FROM stored_instances SEMI JOIN (
    SELECT instance_key, max(posting) AS posting FROM stored_instances GROUP BY instance_key
) USING (instance_key, posting) WHERE events > 0;

CREATE VIEW live_events AS SELECT * FROM stored_events SEMI JOIN live_instances USING (instance_key, posting);

CREATE VIEW fact_event AS
SELECT {{ base }} + instance_key AS instance_key, position, {{ key }} AS workflow_key, {{ base }} + task_key AS task_key,
       {{ base }} + resource_key AS resource_key, name AS lifecycle, time, started, id
FROM live_events JOIN lifecycle_names ON key = lifecycle_key;

CREATE VIEW fact_execution AS
WITH placed AS (
    SELECT e.*, i.started AS instance_started, max(e.ended) OVER earlier AS latest_end,
           lag(task_key) OVER (PARTITION BY e.instance_key ORDER BY position) AS previous_task_key,
           row_number() OVER (PARTITION BY e.instance_key, task_key ORDER BY position) > 1 AS is_rework
    FROM stored_executions AS e JOIN live_instances AS i USING (instance_key, posting)
    WINDOW earlier AS (PARTITION BY e.instance_key ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT {{ base }} + instance_key AS instance_key, position, {{ key }} AS workflow_key, {{ base }} + task_key AS task_key,
       {{ base }} + resource_key AS resource_key, {{ base }} + previous_task_key AS previous_task_key,
       time_key(started) AS start_time_key, time_key(ended) AS end_time_key, started, ended,
       CASE WHEN ended IS NULL THEN 'open' WHEN aborted THEN 'aborted' ELSE 'completed' END AS state,
       seconds(started, ended) AS seconds,
       greatest(0, seconds(coalesce(latest_end, instance_started), coalesce(started, ended))) AS waiting_seconds,
       CASE WHEN started <= ended THEN greatest(0, seconds(greatest(started, latest_end), ended)) END AS unshared_seconds,
       is_rework, event AS event_position
FROM placed;

CREATE VIEW fact_instance AS
WITH steps AS (
    SELECT instance_key, count(*) AS executions, count(*) FILTER (state = 'open') AS open,
           count(*) FILTER (is_rework) AS rework, sum(unshared_seconds) AS working_seconds,
           bool_or(state = 'completed' AND task_key IN (
               SELECT task_key FROM dim_task WHERE {{ one_of("task", workflow.final_steps) }} OR {{ one_of("phase", workflow.final_steps) }}
           )) AS is_through
    FROM fact_execution GROUP BY instance_key
), judged AS (
    SELECT {{ base }} + i.instance_key AS instance_key, name, started, last_event, events, variant,
           coalesce(executions, 0) AS executions, coalesce(open, 0) AS open, coalesce(rework, 0) AS rework, working_seconds,
           closed OR {{ "coalesce(is_through, FALSE)" if workflow.has_end else "coalesce(open, 0) = 0" }} AS is_terminated
    FROM live_instances AS i JOIN instance_names ON key = i.instance_key
    LEFT JOIN steps ON steps.instance_key = {{ base }} + i.instance_key
)
SELECT instance_key, {{ key }} AS workflow_key, name AS instance, time_key(started) AS start_time_key,
       CASE WHEN is_terminated THEN time_key(last_event) END AS end_time_key,
       started, CASE WHEN is_terminated THEN last_event END AS ended, last_event,
       CASE WHEN is_terminated THEN 'terminated' ELSE 'active' END AS state, events, executions, open, rework,
       seconds(started, last_event) AS seconds, working_seconds,
       greatest(0, round(seconds(started, last_event) - working_seconds, 6)) + 0 * working_seconds AS waiting_seconds,
       md5(variant) AS variant
FROM judged;

{# Neighbouring executions of one phase are one execution of that phase. -#}
CREATE VIEW fact_phase AS
WITH marked AS (
    SELECT *, phase IS DISTINCT FROM lag(phase) OVER (PARTITION BY instance_key ORDER BY position) AS is_first
    FROM fact_execution JOIN dim_task USING (task_key, workflow_key) WHERE phase IS NOT NULL
), numbered AS (
    SELECT *, (sum(is_first::INTEGER) OVER (PARTITION BY instance_key ORDER BY position))::BIGINT AS nth FROM marked
), folded AS (
    SELECT instance_key, nth AS position, workflow_key, phase, min(coalesce(started, ended)) AS started,
           CASE WHEN count(ended) = count(*) THEN max(ended) END AS ended, count(*) AS executions
    FROM numbered GROUP BY ALL
)
SELECT *, seconds(started, ended) AS seconds FROM folded;

CREATE VIEW fact_stray AS
WITH named AS (
    SELECT instance_key, position, workflow_key, coalesce(started, ended) AS time,
           {{ one_of("task", workflow.steps) }} OR phase IS NULL AS is_task, CASE WHEN is_task THEN task ELSE phase END AS step
    FROM fact_execution JOIN dim_task USING (task_key, workflow_key)
), moves AS (
    SELECT *, lag(step) OVER (PARTITION BY instance_key ORDER BY position) AS previous_step FROM named
)
SELECT instance_key, position, workflow_key, time, previous_step, step FROM moves
WHERE {{ "TRUE" if workflow.steps else "FALSE" }} AND NOT CASE
    WHEN previous_step IS NULL THEN {{ one_of("step", workflow.first_steps) }}
    WHEN previous_step = step AND NOT is_task THEN TRUE
{% for step, following in workflow.entry.flow.items() %}
    WHEN previous_step = {{ text(step) }} THEN {{ one_of("step", following or []) }}
{% endfor %}
    ELSE FALSE END;

{% for name, entity in entities.items() %}
CREATE VIEW "{{ name }}_versions" AS
WITH correlated AS (SELECT *, CAST({{ entity.instance or "_key" }}
    AS VARCHAR) AS _instance FROM "{{ name }}_history"
), completed AS (
    SELECT * REPLACE (coalesce(_instance, first_value(_instance) OVER (
        PARTITION BY _key, _life ORDER BY _instance IS NULL, version
    )) AS _instance) FROM correlated
)
SELECT c."{{ entity.key }}", c.version, {{ key }} AS workflow_key, {{ base }} + n.key AS instance_key, c.operation, c.valid_from, c.valid_to
       {% for attribute in entity.attributes %}, c."{{ attribute }}"{% endfor %}

FROM completed AS c LEFT JOIN instance_names AS n ON n.name = c._instance;
{% endfor %}

CREATE VIEW event_attribute AS
SELECT 0::BIGINT AS instance_key, 0 AS position, 0 AS workflow_key, '' AS name, '' AS value WHERE FALSE
{% for number, column in attributes.items() %}
UNION ALL SELECT {{ base }} + instance_key, position, {{ key }}, name, {{ column }}
FROM live_events, attribute_names WHERE key = {{ number }} AND {{ column }} IS NOT NULL
{% endfor %};

CREATE VIEW instance_attribute AS
SELECT 0::BIGINT AS instance_key, 0 AS workflow_key, '' AS name, '' AS value WHERE FALSE
{% for number, column in attributes.items() %}
UNION ALL SELECT {{ base }} + instance_key, {{ key }}, name, {{ column }}
FROM live_instances, attribute_names WHERE key = {{ number }} AND {{ column }} IS NOT NULL
{% endfor %}
{% for name, entity in entities.items() %}{% for attribute in entity.attributes %}
UNION ALL SELECT instance_key, {{ key }}, '{{ name }}.{{ attribute }}',
    last("{{ attribute }}"::VARCHAR ORDER BY valid_from, "{{ entity.key }}", version)
FROM "{{ name }}_versions" WHERE instance_key IS NOT NULL AND "{{ attribute }}" IS NOT NULL GROUP BY instance_key
{% endfor %}{% endfor %};
