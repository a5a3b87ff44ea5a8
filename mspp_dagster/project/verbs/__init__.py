"""The groups of verbs that hang on a project, such as `project.dq`."""
