# Read by `dagster dev` in this folder. In a project, `mspp serve` also lays it over its own settings.
telemetry:
  enabled: false
