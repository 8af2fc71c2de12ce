# What Archive needs.
