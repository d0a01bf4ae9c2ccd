"""The stored record: events, blobs and projections."""
