"""Growing, pruning and applying decision trees over presorted columns."""
