{% extends "change.yaml" %}
{% block progress %}
    task: {{ text(task) | tojson }}
    lifecycle: "'complete'"
{% endblock %}
