"""Pictures, worked solutions, reports and the explorer."""
