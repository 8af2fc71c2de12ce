"""The public classes and functions, and what is built on them."""
