- read: it_events
{% if mapping.source %}
- filter: {{ one_of("_source", mapping.source) | tojson }}
{% endif %}
{% if mapping.event %}
- filter: {{ one_of("_type", mapping.event) | tojson }}
{% endif %}
{% if mapping.when %}
- filter: {{ mapping.when | tojson }}
{% endif %}
- write:
    _key: {{ (mapping.key or name(entity.key)) | tojson }}
    _deletes: {{ "TRUE" if mapping.deletes else "FALSE" }}
{% for attribute, constant in mapping.set.items() %}
    {{ attribute }}: {{ text(constant) | tojson }}
{% endfor %}
{% for attribute, expression in mapping.take.items() %}
    {{ attribute }}: {{ expression | tojson }}
{% endfor %}
