"""The steps from format 1 to format 2, one module for each subject."""
