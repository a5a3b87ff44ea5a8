{% extends "change.yaml" %}
{% block progress %}
    lifecycle: "'instance_start'"
{% endblock %}
