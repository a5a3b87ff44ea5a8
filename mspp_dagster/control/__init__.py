"""Process control: statuses, requirements, approvals and implementations."""
