"""A fitted model on labelled rows: what it costs, what it saves, and how sure that is."""
