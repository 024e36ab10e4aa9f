"""Encoders of content. Each is fitted on some targets, and can then transform any.

Every job opens the stored encoders and few use them, so slow libraries are imported where they are called.
This package may import only `errors`, `schema` and `storage`.
"""

#: Raise it whenever a change to an encoder changes the content that models get.
ENCODER_REVISION = 1
