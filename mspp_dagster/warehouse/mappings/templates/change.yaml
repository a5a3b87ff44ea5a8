{# What the four mappings from a change of business data share. #}
- read: {{ trigger.entity }}_history
- derive:
    _instance: {{ (trigger.instance or entity.instance or "_key") | tojson }}
{% if trigger.instance or entity.instance %}
{# A change that comes before the instance is known belongs to the first that the entity names. #}
- derive:
    _first_instance: first_value(_instance) OVER (PARTITION BY _key, _life ORDER BY _instance IS NULL, version)
{% endif %}
{% if trigger.when and not trigger.changed and not trigger.operation %}
- derive:
    _holds: {{ ("coalesce(" ~ trigger.when ~ ", FALSE)") | tojson }}
- derive:
    _held: lag(_holds, 1, FALSE) OVER (PARTITION BY _key, _life ORDER BY version)
- filter: _holds AND NOT _held
{% elif trigger.when %}
- filter: {{ trigger.when | tojson }}
{% endif %}
- filter: {{ one_of("operation", trigger.operation or ["insert", "update"]) | tojson }}
{% if trigger.changed %}
- filter: >-
{% for attribute in trigger.changed %}
    {{ name(attribute) }} IS DISTINCT FROM {{ name("previous_" ~ attribute) }}{{ "" if loop.last else " OR" }}
{% endfor %}
{% endif %}
{% block steps %}{% endblock %}
- write:
    instance: {{ "coalesce(_instance, _first_instance)" if trigger.instance or entity.instance else "_instance" }}
{% if trigger.resource %}
    resource: {{ trigger.resource | tojson }}
{% endif %}
{% block progress %}{% endblock %}
