"""Tasks, exact ranking, and the metrics that are computed from it.

It may import `models.base`, `prepare` and the packages below those. `task`, `metrics`, `views` and `labels` import no
torch, so that stored results open without it.
"""
