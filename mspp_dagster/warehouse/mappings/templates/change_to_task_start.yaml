{% extends "change.yaml" %}
{% block progress %}
    task: {{ text(task) | tojson }}
    lifecycle: "'start'"
{% endblock %}
