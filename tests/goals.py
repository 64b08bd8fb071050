"""A target's goal from a list of labels alone, for tests that have no model."""

from subvert.tasks.catalogue import LABEL_SET, ONE_LABEL, TAGS
from subvert.tasks.labels import is_multi_label


def goal_for(target, labels):
    if target.token_start is not None:
        return TAGS.goal(target, labels)
    return (LABEL_SET if is_multi_label(labels) else ONE_LABEL).goal(target, labels)
