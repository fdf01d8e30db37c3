from _fastmetrics.baseline import *  # noqa: F403
