"""The report: words, tables, figures and the page.

It reads result sets. It may import `results`, `stats` and the data packages, and never a model, a plan or torch.
"""
