"""Fitted models as files, text, rules and SQL."""
