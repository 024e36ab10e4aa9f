"""The one reader of tables: delimited text, spreadsheets, Parquet and data frames, all as Arrow columns."""
