{% extends "change.yaml" %}
{% block progress %}
    lifecycle: "'instance_end'"
{% endblock %}
