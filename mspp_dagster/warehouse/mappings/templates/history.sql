{# An entity's changes, in the order of time, as versions. A deletion ends one life, and the next may follow. #}
WITH ordered AS (
    SELECT *, row_number() OVER changes AS _step,
           sum(CASE WHEN _deletes THEN 1 ELSE 0 END) OVER changes - CASE WHEN _deletes THEN 1 ELSE 0 END AS _life
{% for attribute in attributes %}
           , sum(CASE WHEN {{ name("_sets_" ~ attribute) }} THEN 1 ELSE 0 END) OVER changes AS _run_{{ loop.index }}
{% endfor %}
    FROM {{ name(entity ~ "_changes") }}
    WINDOW changes AS (PARTITION BY _key ORDER BY _time, _arrival, _rank ROWS UNBOUNDED PRECEDING)
), states AS (
    SELECT _key, _life, _step, _time, _arrival, _rank, _deletes
{% for attribute in attributes %}
           , first_value({{ name(attribute) }}) OVER (PARTITION BY _key, _life, _run_{{ loop.index }} ORDER BY _step) AS {{ name(attribute) }}
{% endfor %}
    FROM ordered
), compared AS (
    SELECT *, row_number() OVER life = 1 AS _is_first
{% for attribute in attributes %}
           , lag({{ name(attribute) }}) OVER life AS {{ name("previous_" ~ attribute) }}
{% endfor %}
    FROM states
    WINDOW life AS (PARTITION BY _key, _life ORDER BY _step)
)
SELECT _key, _life, _time, _arrival, _rank, _key AS {{ name(key) }}, row_number() OVER versions AS version,
       CASE WHEN _deletes THEN 'delete' WHEN _is_first THEN 'insert' ELSE 'update' END AS operation,
       _time AS valid_from, lead(_time) OVER versions AS valid_to
{% for attribute in attributes %}
       , {{ name(attribute) }}, {{ name("previous_" ~ attribute) }}
{% endfor %}
FROM compared
WHERE CASE WHEN _deletes THEN NOT _is_first ELSE _is_first
{% for attribute in attributes %}
      OR {{ name(attribute) }} IS DISTINCT FROM {{ name("previous_" ~ attribute) }}
{% endfor %}
      END
WINDOW versions AS (PARTITION BY _key ORDER BY _step)
