"""Pictures, folders, groups and result files."""
