"""What `zarrjet copy` does: copies an array or a group into another layout, resumably."""
