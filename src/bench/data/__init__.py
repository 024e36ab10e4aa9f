"""The prepared data and its splits, their specs and keys, downloads, and the audit. It may import `features`."""
