"""The benchmark of text generation, in which engines keep a cache from call to call."""
