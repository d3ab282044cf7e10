"""A fitted tree as a table of rules, one for each leaf."""

from collections.abc import Iterator

import pandas as pd

from fastcs.core.limits import MAX_RULE_CHARACTERS
from fastcs.export.conditions import leaf_paths
from fastcs.export.wording import describe, within_limit
from fastcs.learners.annotated_tree import AnnotatedTree


def tree_rules(model: AnnotatedTree) -> pd.DataFrame:
    columns = model.schema.columns
    leaves = []

    def rule_texts() -> Iterator[str]:
        for leaf, path in leaf_paths(model.tree, model.schema):
            leaves.append(leaf)
            conditions = (describe(way.condition, columns[at]) for at, way in path.items())
            yield " and ".join(conditions) or "every row"

    texts = within_limit(rule_texts(), MAX_RULE_CHARACTERS, "rules")
    return pd.DataFrame(
        {
            "conditions": texts,
            "decision": model.classes[model.decision[leaves]],
            "rows_covered": model.class_rows[leaves].sum(axis=1),
            "expected_cost": model.expected_cost[leaves],
        }
    )
