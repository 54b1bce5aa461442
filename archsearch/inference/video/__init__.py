"""Video files, streams and cameras. Only `reader` and `writer` import PyAV, which images do not need."""
