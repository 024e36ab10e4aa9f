"""Reads users' folders, tables and data frames into prepared data. It may import `data` and `features`."""

#: Raise it whenever a change to a reader, to a filter or to a default of `DatasetConfig` changes the prepared data.
IMPORTER_REVISION = 1
