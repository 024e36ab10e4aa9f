"""Sources, readers, content features, splits and the audit."""
