"""A fitted model as text, rules and SQL."""
