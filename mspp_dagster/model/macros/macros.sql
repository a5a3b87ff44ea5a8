{#- What SQL lacks for loading a warehouse. Tables and columns are given as SQL, and each macro is a query.
    Their text is part of the recipes of those who call them: an edit here makes their results out of date. -#}

{% macro text(value) %}'{{ value | string | replace("'", "''") }}'{% endmacro %}

{% macro name(value) %}"{{ value | string | replace('"', '""') }}"{% endmacro %}

{% macro _same(one, other, key) -%}
{% for column in key %}{{ one }}.{{ column }} = {{ other }}.{{ column }}{{ " AND " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro _differ(one, other, columns) -%}
({% for column in columns %}{{ one }}.{{ column }} IS DISTINCT FROM {{ other }}.{{ column }} OR {% endfor %}FALSE)
{%- endmacro %}

{% macro _of(table, columns) -%}
{% for column in columns %}{{ table }}.{{ column }}{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro diff(new, old, key, columns) -%}
SELECT CASE WHEN o.{{ key[0] }} IS NULL THEN 'insert' ELSE 'update' END AS operation, {{ _of("n", key + columns) }}
FROM {{ new }} AS n LEFT JOIN {{ old }} AS o ON {{ _same("n", "o", key) }}
WHERE o.{{ key[0] }} IS NULL OR {{ _differ("n", "o", columns) }}
UNION ALL
SELECT 'delete', {{ _of("o", key + columns) }} FROM {{ old }} AS o
WHERE NOT EXISTS (SELECT 1 FROM {{ new }} AS n WHERE {{ _same("n", "o", key) }})
{%- endmacro %}

{% macro surrogate_keys(rows, known, key, surrogate) -%}
SELECT {{ surrogate }}, {{ key | join(", ") }} FROM {{ known }}
UNION ALL
SELECT (SELECT coalesce(max({{ surrogate }}), 0) FROM {{ known }}) + row_number() OVER (ORDER BY {{ _of("n", key) }}),
       {{ _of("n", key) }}
FROM (SELECT DISTINCT {{ key | join(", ") }} FROM {{ rows }} WHERE {{ key | join(" IS NOT NULL AND ") }} IS NOT NULL) AS n
WHERE NOT EXISTS (SELECT 1 FROM {{ known }} AS o WHERE {{ _same("n", "o", key) }})
{%- endmacro %}

{% macro scd1(dimension, rows, key, columns) -%}
SELECT {{ _of("n", key + columns) }} FROM {{ rows }} AS n
UNION ALL
SELECT {{ _of("o", key + columns) }} FROM {{ dimension }} AS o
WHERE NOT EXISTS (SELECT 1 FROM {{ rows }} AS n WHERE {{ _same("n", "o", key) }})
{%- endmacro %}

{% macro scd2(dimension, rows, key, columns, at) -%}
SELECT {{ _of("o", key + columns) }}, o.valid_from,
       CASE WHEN n.{{ key[0] }} IS NOT NULL AND {{ _differ("n", "o", columns) }} THEN {{ at }} ELSE o.valid_to END AS valid_to
FROM {{ dimension }} AS o LEFT JOIN {{ rows }} AS n ON {{ _same("n", "o", key) }} AND o.valid_to IS NULL
UNION ALL
SELECT {{ _of("n", key + columns) }}, {{ at }}, NULL
FROM {{ rows }} AS n LEFT JOIN {{ dimension }} AS o ON {{ _same("n", "o", key) }} AND o.valid_to IS NULL
WHERE o.{{ key[0] }} IS NULL OR {{ _differ("n", "o", columns) }}
{%- endmacro %}

{% macro scd3(dimension, rows, key, columns) -%}
SELECT {{ _of("n", key + columns) }}{% for column in columns %},
       CASE WHEN n.{{ column }} IS DISTINCT FROM o.{{ column }} THEN o.{{ column }} ELSE o.previous_{{ column }} END AS previous_{{ column }}{% endfor +%}
FROM {{ rows }} AS n LEFT JOIN {{ dimension }} AS o ON {{ _same("n", "o", key) }}
UNION ALL
SELECT {{ _of("o", key + columns) }}{% for column in columns %}, o.previous_{{ column }}{% endfor %} FROM {{ dimension }} AS o
WHERE NOT EXISTS (SELECT 1 FROM {{ rows }} AS n WHERE {{ _same("n", "o", key) }})
{%- endmacro %}

{% macro pivot(rows, key, names, value, columns, aggregate="sum") -%}
SELECT {{ key | join(", ") }}{% for column in columns %},
       {{ aggregate }}(CASE WHEN CAST({{ names }} AS VARCHAR) = {{ text(column) }} THEN {{ value }} END) AS {{ name(column) }}{% endfor +%}
FROM {{ rows }} GROUP BY {{ key | join(", ") }}
{%- endmacro %}

{% macro normalize(rows, key, columns, names="name", value="value") -%}
{% for column in columns -%}
SELECT {{ key | join(", ") }}, {{ text(column) }} AS {{ names }}, {{ name(column) }} AS {{ value }} FROM {{ rows }}
{{- "\nUNION ALL\n" if not loop.last }}
{%- endfor %}
{%- endmacro %}

{#- A subquery, unlike a join, fails on a second match and cannot multiply rows. #}
{% macro lookup(rows, table, key, columns) -%}
SELECT n.*{% for column in columns %},
       (SELECT o.{{ column }} FROM {{ table }} AS o WHERE {{ _same("n", "o", key) }}) AS {{ column }}{% endfor +%}
FROM {{ rows }} AS n
{%- endmacro %}

{% macro null_violations(rows, columns) -%}
SELECT * FROM {{ rows }} WHERE {{ columns | join(" IS NULL OR ") }} IS NULL
{%- endmacro %}

{% macro unique_violations(rows, columns) -%}
SELECT n.* FROM {{ rows }} AS n
JOIN (SELECT {{ columns | join(", ") }} FROM {{ rows }} GROUP BY {{ columns | join(", ") }} HAVING count(*) > 1) AS o
ON {{ _same("n", "o", columns) }}
{%- endmacro %}

{% macro key_violations(rows, key) -%}
{{ null_violations(rows, key) }}
UNION ALL
{{ unique_violations(rows, key) }}
{%- endmacro %}

{% macro reference_violations(rows, table, key) -%}
SELECT n.* FROM {{ rows }} AS n
WHERE n.{{ key | join(" IS NOT NULL AND n.") }} IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM {{ table }} AS o WHERE {{ _same("n", "o", key) }})
{%- endmacro %}
