"""What all back ends share: from rows of ids to a numpy bitmask, and from tokens to text.

A loop that shows all its rows at each step uses a `batch`. A server, whose requests come and go
and must fail alone, uses `requests`. Nothing here imports torch or transformers.
"""
