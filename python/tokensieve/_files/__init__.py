"""Reading the files that users give us: text in any encoding, word lists, and rows of data."""
