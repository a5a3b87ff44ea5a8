# For `dagster dev -w workspace.yaml`. The project is the folder in MSPP_PROJECT, or else the working folder.
load_from:
  - python_module:
      module_name: mspp_dagster.definitions
      location_name: mspp
