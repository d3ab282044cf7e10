"""Growing and pruning C5.0's decision trees over presorted columns."""
