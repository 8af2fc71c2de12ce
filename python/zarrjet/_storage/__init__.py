"""Where a node is and how to reach it: paths, URLs, credentials and stores in Python."""
