"""Reads one table from delimited text, a spreadsheet, Parquet or a data frame. It may import `data.spec`."""
