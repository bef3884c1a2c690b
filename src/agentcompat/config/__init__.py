"""What users write: contracts, tasks, scenarios and rubrics."""
